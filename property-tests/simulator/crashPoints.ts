import type { Outcome } from './runTrial.ts'
import type { Action, Trial } from './trial.ts'

const ACTIONS: Action[] = ['pay', 'deposit', 'borrow', 'reclaim']

/** One request, whose process dies at its nth call to the node, a service or the ledger. Another then asks again. */
const crashAt = (action: Action, skip: number, when: 'before' | 'after'): Trial => ({
  schedule: skip,
  confirmations: 1,
  steps: [
    { fault: { kind: 'crash', skip, when } },
    { request: { action, size: 30, named: true, calls: [{ agent: 0, afterMs: 0, timeoutMs: 60_000 }] } },
  ],
})

/** Crashes each kind of request on both sides of every call that it makes, which chance alone would not. */
export async function* crashEverywhere(
  run: (trial: Trial) => Promise<Outcome>,
  actions = ACTIONS,
): AsyncGenerator<Outcome & { point: string }> {
  for (const action of actions) {
    for (const when of ['before', 'after'] as const) {
      for (let skip = 0; ; skip++) {
        const outcome = await run(crashAt(action, skip, when))
        if (!outcome.fired.crash) break
        yield { ...outcome, point: `${action}, ${when} call ${skip + 1}` }
      }
    }
  }
}

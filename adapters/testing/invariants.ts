import type { AnyCall, Engine } from '../../engine/Engine.ts'
import type { Sandbox } from '../../fixtures/createSandbox.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { parse } from '../../schemas/parse.ts'
import { Check } from '../../schemas/scenario.ts'
import { runCheck } from '../scenario/check.ts'

/** `check` is the scenario step that fails for the same reason. */
export type Breach = { problem: string; check: Check }

/** What must be true after each of an agent's turns. */
export type Invariant = { name: string; judge(sandbox: Sandbox): Promise<Breach | undefined> }

function ready(name: string, written: Check): Invariant {
  const check = parse('The invariant', Check, written)
  return {
    name,
    async judge(sandbox) {
      const [broken] = await runCheck(check, sandbox)
      return broken && { problem: broken.problem, check }
    },
  }
}

/** No loan of the wallet's reaches its end unpaid. */
export const noDefaults = (): Invariant => ready('no loan of mine defaults', { noDefaults: true })

/** Repaying all running and listed loans takes no more than an amount such as `101 USDG`. */
export const owesAtMost = (amount: string): Invariant => ready(`I owe at most ${amount}`, { owesAtMost: amount })

/** The wallet's balance of a token stays at or above an amount such as `500 USDG`. */
export const keepsAtLeast = (amount: string): Invariant => ready(`I keep at least ${amount}`, { keepsAtLeast: amount })

/** All that x402 sellers have taken is no more than an amount such as `0.01 USDG`. */
export const paysAtMost = (amount: string): Invariant => ready(`I pay at most ${amount}`, { paysAtMost: amount })

/**
 * An invariant of your own. It is broken when `holds` returns false or throws, as a failed `expect` does. A scenario
 * cannot run your code, so it fails on the results of the reads that `holds` saw.
 */
export function invariant(name: string, holds: (world: Pick<Engine, 'read'> & { now: number }) => unknown): Invariant {
  return {
    name,
    async judge({ engine, clock }) {
      const never: NonNullable<Check['never']> = []
      async function read(intent: { action: string }): Promise<never> {
        const gives = await (engine.read as AnyCall)(intent)
        never.push(structuredClone({ read: intent, gives }))
        return gives as never
      }
      let problem = 'it returned false'
      try {
        if ((await holds({ read, now: clock.now() })) !== false) return undefined
      } catch (error) {
        // A read that is refused shows a mistake in the test, not in the agent.
        if (error instanceof TallystickError) throw error
        problem = `${error}`
      }
      if (never.length === 0) await read({ action: 'wallet' })
      return { problem, check: { never } }
    },
  }
}

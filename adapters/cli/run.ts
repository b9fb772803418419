import { createSandbox } from '../../fixtures/createSandbox.ts'
import { nameOf } from '../../ledger/openStore.ts'
import { replay } from '../audit.ts'
import { loadScenario } from '../scenario/loadScenario.ts'
import { runScenario, type StepReport } from '../scenario/runScenario.ts'
import { describeReplay } from './audit.ts'
import { describeStep } from './describeStep.ts'
import { printable, styled } from './terminal.ts'

type Flags = { ledger?: string; seed?: string; json?: boolean }

export async function run(file: string, { ledger, seed, json }: Flags): Promise<boolean> {
  const say = (line: string): void => void (json || console.log(line))
  const scenario = await loadScenario(file)
  const sandbox = await createSandbox({ seed: seed ?? scenario.seed, ledger, policy: scenario.policy })
  try {
    say(styled('bold', printable(scenario.name ?? file)))
    say(styled('dim', `An offline sandbox chain, and the wallet ${sandbox.wallet}\n`))
    const steps: StepReport[] = []
    for await (const report of runScenario(scenario, sandbox)) say(describeStep(report, steps.push(report)))

    const { hash: head } = await sandbox.engine.head()
    const replayed = await replay(sandbox.ledger)
    const isMatch = replayed.ok && replayed.head === head
    const hasPassed = steps.every(({ failures }) => failures.length === 0)
    say(`\nLedger  ${ledger ? `saved to ${await nameOf(ledger)}` : 'kept in memory; --ledger FILE saves it'}`)
    say(`Replay  ${replayed.error?.message ?? describeReplay(replayed)}`)
    say(`Head    ${head} as run`)
    say(`        ${replayed.head} as replayed`)
    say(isMatch ? styled('green', '        The hashes match.') : styled('red', '        The hashes differ.'))
    if (!hasPassed) say(styled('red', `\nThe scenario failed at step ${steps.length} of ${scenario.steps.length}.`))

    const ok = hasPassed && isMatch
    if (json)
      console.log(
        JSON.stringify({ ok, network: sandbox.network.name, wallet: sandbox.wallet, head, steps, replay: replayed }),
      )
    return ok
  } finally {
    await sandbox.close()
  }
}

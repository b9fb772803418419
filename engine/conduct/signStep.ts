import { digest } from '../../ledger/chain.ts'
import { ask } from '../../planner/ask.ts'
import type { Flight } from '../../planner/books.ts'
import { untyped } from '../../planner/contract.ts'
import type { GasPlan } from '../../planner/gas.ts'
import type { Context } from '../../planner/operation.ts'
import { refusal } from '../../planner/refusals.ts'
import { type Cleared, nameOf, type Vetted } from '../../planner/vet.ts'
import type { TallystickError } from '../../schemas/errors.ts'
import type { Draft } from '../../schemas/events.ts'
import { type Conduct, commit, type Run } from './run.ts'
import { signTransaction } from './signatures.ts'

type Ready = { cleared: Cleared; by: Vetted['by']; gas: GasPlan; context: Context }

export type End = (error: TallystickError) => Draft

/** Signs a rehearsed step and puts it in the ledger. A run that may no longer sign ends there, and the bytes are dropped. */
export function* signStep(run: Run, { cleared, by, gas, context }: Ready, end: End): Conduct<Flight> {
  const { id, chainId } = run.started
  const { step, timestamp, run: rehearsal, effects } = cleared
  const { nonce } = gas
  if ((yield* ask('caller')) !== 'waiting') throw refusal('TIMED_OUT', { id })
  const fees = { gas: `${gas.limit}`, maxFeePerGas: `${gas.maxFeePerGas}`, maxPriorityFeePerGas: `${gas.tip}` }
  const { raw, txHash } = yield* signTransaction(run.setting.wallet, { ...untyped(step), chainId, nonce, ...fees })
  const seen = { gasUsed: rehearsal?.gasUsed, logsHash: rehearsal && digest(rehearsal.logs), changes: effects?.changes }
  const flight = { id, chainId, nonce, txHash, raw, rehearsed: { by, block: context.head.number, timestamp, ...seen } }
  run.see(
    yield* commit((view) => {
      const barred = run.barred(view)
      return [barred ? end(barred) : { type: 'Signed', step: nameOf(step), ...flight }]
    }),
  )
  return flight
}

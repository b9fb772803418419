import { parseTransaction } from 'viem'
import { type Asking, ask } from '../../planner/ask.ts'
import { type Books, type Flight, openIntent } from '../../planner/books.ts'
import { type Effects, effectsOf, ethSent, sameChanges } from '../../planner/effects.ts'
import type { Resolution } from '../../schemas/plan.ts'
import type { Address } from '../../schemas/primitives.ts'
import type { Confirmation } from '../../schemas/questions.ts'
import { findOperation } from '../catalogue.ts'
import { type Conduct, commit } from './run.ts'

type Waiting = { wallet: Address; brief: boolean }
type Landed = { books: Books; resolution: Resolution; effects?: Effects }

/** Sends bytes that the ledger already holds and records what became of them. Nothing, while that is unknown. */
export function* confirm(flight: Flight, books: Books, waiting: Waiting): Conduct<Landed | undefined> {
  return yield* recordFate(flight, yield* fateOf(flight, waiting), books, waiting.wallet)
}

export const fateOf = ({ raw, txHash, nonce }: Flight, waiting: Waiting): Asking<Confirmation> =>
  ask('confirm', { ...waiting, raw, txHash, nonce })

export function* recordFate(
  flight: Flight,
  fate: Confirmation,
  books: Books,
  wallet: Address,
): Conduct<Landed | undefined> {
  const { id, chainId, txHash, raw, rehearsed } = flight
  if (fate.outcome === 'pending') return undefined

  const resolution: Resolution = { outcome: fate.outcome, block: fate.block }
  let effects: Effects | undefined
  if (fate.outcome === 'replaced') {
    resolution.replacedBy = fate.by
  } else {
    effects = effectsOf(wallet, fate.logs, fate.outcome === 'succeeded' ? ethSent(parseTransaction(raw).value) : {})
    resolution.gasUsed = fate.gasUsed
    resolution.feeWei = String(BigInt(fate.gasUsed) * BigInt(fate.gasPrice))
    resolution.changes = effects.changes
    resolution.approvals = effects.approvals
    resolution.asRehearsed =
      rehearsed.changes && fate.outcome === 'succeeded' && sameChanges(rehearsed.changes, effects.changes)

    const { action = '', view = {}, sent = [] } = openIntent(books, id) ?? {}
    const operation = findOperation(action)
    if (
      fate.outcome === 'succeeded' &&
      sent.find(({ hash }) => hash === txHash)?.step.final &&
      operation?.kind === 'transaction'
    ) {
      resolution.facts = operation.conclude?.(view, fate.logs, wallet)
    }
  }
  return { resolution, effects, books: yield* commit(() => [{ type: 'Resolved', id, chainId, txHash, resolution }]) }
}

import type { TypedTransaction } from '@ethereumjs/tx'
import { getCalldataFloorGas, getEip2780RecipientRegularGas, getEip7702IntrinsicAuthGas } from '@ethereumjs/tx'
import { bigIntMax } from '@ethereumjs/util'
import { GasPart, type LabTransactionResult, type RegularGas, type RunBlockResult } from '../../schemas/lab.ts'

/** Splits a transaction's regular gas into what it paid before running, and the rest. */
export function splitRegularGas(tx: TypedTransaction, total: bigint): RegularGas {
  const { common } = tx
  const sender = tx.getSenderAddress()
  const base = common.param('txGas')
  const creation = tx.to === undefined ? common.param('txCreationGas') : 0n
  const recipientAndValue = getEip2780RecipientRegularGas(tx, sender)
  const recipient = recipientAndValue > 0n ? common.param('txRecipientAccessGas') : 0n
  const auth = getEip7702IntrinsicAuthGas(tx)

  // The calldata floor replaces calldata and execution if it is higher than both together, and so sets `total`.
  const fixed = base + creation + recipientAndValue + auth
  const intrinsic = tx.getIntrinsicGas()
  const floor = getCalldataFloorGas(tx, sender)
  const floorWins = floor > intrinsic && floor === total
  return {
    total: `${total}`,
    base: `${base}`,
    creation: `${creation}`,
    recipient: `${recipient}`,
    value: `${recipientAndValue - recipient}`,
    calldata: `${floorWins ? 0n : intrinsic - fixed}`,
    auth: `${auth}`,
    floorUplift: `${floorWins ? floor - fixed : 0n}`,
    execution: `${floorWins ? 0n : bigIntMax(0n, total - intrinsic)}`,
  }
}

/**
 * Explains why the successful transactions of a block cost different amounts, if they do. A failed one is not compared,
 * since it stopped short or burnt all its gas, but it keeps its place in each row.
 */
export function compareRegularGas(transactions: readonly LabTransactionResult[]): RunBlockResult['regularGasDelta'] {
  const succeeded = transactions.filter(({ success }) => success)
  const differs = (part: keyof RegularGas): boolean => new Set(succeeded.map((tx) => tx.regularGas[part])).size > 1
  if (!differs('total')) return undefined
  return GasPart.options
    .filter(differs)
    .map((part) => ({ part, byTxIndex: transactions.map(({ regularGas }) => regularGas[part]) }))
}

import { gageOperations } from '../planner/gage/operations.ts'
import type { ReadOperation, TransactionOperation } from '../planner/operation.ts'
import { cancelTransaction } from '../planner/owner/planCancelTransaction.ts'
import { withdraw } from '../planner/owner/planWithdraw.ts'
import { payOperations } from '../planner/pay/operations.ts'
import type { PayOperation } from '../planner/pay/planPay.ts'
import { checkup } from '../planner/watch/checkup.ts'
import { type LedgerOperation, ledgerOperations } from './history/operations.ts'
import type { LabOperation } from './labOperation.ts'
import { labOperations } from './labOperations.ts'

const operations = [
  ...gageOperations,
  ...payOperations,
  ...labOperations,
  ...ledgerOperations,
  checkup,
  withdraw,
  cancelTransaction,
] as const

export type KnownOperation = (typeof operations)[number]
export type Operation = ReadOperation | TransactionOperation | PayOperation | LabOperation | LedgerOperation

/** Everything that the engine can do, in the order in which it is listed. */
export const catalogue = operations as readonly unknown[] as readonly Operation[]

export const findOperation = (action: unknown): Operation | undefined =>
  catalogue.find((operation) => operation.action === action)

export const signs = (operation: Operation): operation is TransactionOperation | PayOperation =>
  operation.kind === 'transaction' || operation.kind === 'payment'

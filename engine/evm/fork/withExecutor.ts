import type { BlockContext, Machine, Outcome, Transaction } from '../types.ts'

export type Executor = (method: 'transact' | 'call', transaction: Transaction, block: BlockContext) => Promise<Outcome>

/** The same machine, with every transaction and call going through `execute`. */
export const withExecutor = (machine: Machine, execute: Executor): Machine => ({
  ...machine,
  transact: (transaction, block) => execute('transact', transaction, block),
  call: (transaction, block) => execute('call', transaction, block),
})

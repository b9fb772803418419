import type { Books } from '../../planner/books.ts'
import type { Setting, TransactionOperation } from '../../planner/operation.ts'
import type { PayOperation } from '../../planner/pay/planPay.ts'
import type { EventOf } from '../../schemas/events.ts'
import { conductPayment } from './pay.ts'
import { type Conduct, Run } from './run.ts'
import { transact } from './transact.ts'

/** The run that a `Started` event begins. `books` include that event. */
export function conductOf(
  operation: TransactionOperation | PayOperation,
  started: EventOf<'Started'>,
  setting: Setting,
  books: Books,
): Conduct {
  const run = new Run(started, setting, books, operation.kind === 'transaction' && operation.exit === true)
  return operation.kind === 'payment' ? conductPayment(run) : transact(operation, run)
}

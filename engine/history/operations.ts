import type { z } from 'zod'
import type { ReadOperation } from '../../planner/operation.ts'
import {
  HistoryInput,
  HistoryPage,
  type IntentSummary,
  RequestStatus,
  RequestStatusInput,
  Verification,
  VerificationInput,
} from '../../schemas/history.ts'

export type Archive = {
  page(input: HistoryInput): Promise<HistoryPage>
  find(id: string): Promise<IntentSummary | undefined>
  verify(after: number): Promise<Verification>
}

/** A read of the ledger itself, which no planner can see. */
export type LedgerOperation<
  Action extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Result extends z.ZodObject = z.ZodObject,
> = Omit<ReadOperation<Action, Input, Result>, 'plan'> & {
  query(input: z.output<Input>, archive: Archive): Promise<z.output<Result>>
}

const defineQuery = <const Action extends string, Input extends z.ZodObject, Result extends z.ZodObject>(
  operation: Omit<LedgerOperation<Action, Input, Result>, 'kind' | 'toolset'>,
): LedgerOperation<Action, Input, Result> => ({
  kind: 'read',
  toolset: 'ledger',
  needsWallet: true,
  offline: true,
  ...operation,
})

export const ledgerOperations = [
  defineQuery({
    action: 'history',
    tool: 'ledger_history',
    title: 'List past requests',
    description:
      "The wallet's past requests, newest first: what each moved, or why it was refused. For more, pass `next` as `before`.",
    input: HistoryInput,
    result: HistoryPage,
    query: (input, archive) => archive.page(input),
  }),
  defineQuery({
    action: 'request_status',
    tool: 'ledger_status',
    title: 'Look up a request',
    description: 'What the ledger knows of one requestId, or null. It resumes nothing.',
    input: RequestStatusInput,
    result: RequestStatus,
    query: async ({ id }, archive) => ({ intent: (await archive.find(id)) ?? null }),
  }),
  defineQuery({
    action: 'verify_ledger',
    tool: 'ledger_verify',
    title: 'Verify the ledger',
    description: "Checks the ledger's hash chain. If `ok` is null, time ran out: pass `events` as `after` to go on.",
    input: VerificationInput,
    result: Verification,
    query: ({ after }, archive) => archive.verify(after),
  }),
] as const

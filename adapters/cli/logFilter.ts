import { z } from 'zod'
import { catalogue, signs } from '../../engine/catalogue.ts'
import { type Filter, parseMoment } from '../../engine/history/filter.ts'
import { IntentStatus } from '../../schemas/history.ts'
import { InvalidInputError, parse } from '../../schemas/parse.ts'

export type FilterFlags = { since?: string; until?: string; action?: string; status?: string }

const listOf = <Item extends z.ZodType<string, string>>(item: Item) =>
  z
    .string()
    .transform((names) =>
      names
        .toLowerCase()
        .split(/[,\s]+/)
        .filter(Boolean),
    )
    .pipe(z.array(item).min(1))
    .optional()

const Moment = z
  .string()
  .refine(
    (text) => parseMoment(text, 0),
    'expected a date such as 2027-01-31, a time such as "2027-01-31 14:00", or a span such as "2 days"',
  )
  .optional()

const recorded = catalogue.filter((operation) => signs(operation) || (operation.kind === 'lab' && operation.rerun))

const Flags = z.object({
  since: Moment,
  until: Moment,
  action: listOf(z.enum(recorded.map(({ action }) => action))),
  status: listOf(IntentStatus),
})

/** Checks the flags at once. Spans count back from a time that is known only when the ledger is open. */
export function filterOf(flags: FilterFlags): (now: number) => Filter {
  const { action, status, ...written } = parse('The filter', Flags, flags)
  return (now) => {
    const [since] = parseMoment(written.since ?? '', now) ?? []
    const [, until] = parseMoment(written.until ?? '', now) ?? []
    if ((since ?? -Infinity) > (until ?? Infinity)) {
      throw new InvalidInputError('The filter', [{ path: ['since'], problem: 'it is later than until' }])
    }
    return { since, until, action, status }
  }
}

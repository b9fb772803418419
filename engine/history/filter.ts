import { z } from 'zod'
import { DAY, parseDuration } from '../../planner/time.ts'
import type { IntentStatus, IntentSummary } from '../../schemas/history.ts'

/** Times are inclusive. */
export type Filter = { since?: number; until?: number; action?: string[]; status?: IntentStatus[] }

export const isWithin = ({ since = 0, until = Infinity }: Filter, from: number, to = from): boolean =>
  to >= since && from <= until

export const matches = (filter: Filter, { action, status, startedAt, updatedAt }: IntentSummary): boolean =>
  isWithin(filter, startedAt, updatedAt) &&
  filter.action?.includes(action) !== false &&
  filter.status?.includes(status) !== false

const Day = z.iso.date()
const ZonedTime = z.iso.datetime({ offset: true })

/** The first and last second that a text names: a day or a time, in UTC unless it says otherwise, or a span before now. */
export function parseMoment(written: string, now: number): [first: number, last: number] | undefined {
  const text = written.trim().replace(/\s+/g, ' ').toUpperCase()
  const from = (ms: number, seconds: number): [number, number] => [
    Math.floor(ms / 1000),
    Math.floor(ms / 1000) + seconds - 1,
  ]
  if (Day.safeParse(text).success) return from(Date.parse(text), DAY)
  // As JSON results give times. A shorter number could be a year or a count of anything.
  if (/^\d+$/.test(text)) return text.length === 10 ? from(Number(text) * 1000, 1) : undefined

  const [, day, minute, second, zone = 'Z'] = /^(.{10})[ T](\d\d:\d\d)(:[\d.]+)? ?(?:UTC|(.+))?$/.exec(text) ?? []
  const time = `${day}T${minute}${second ?? ':00'}${zone}`
  if (ZonedTime.safeParse(time).success) return from(Date.parse(time), second ? 1 : 60)

  const span = parseDuration(text.replace(/ AGO$/, ''))
  return span === undefined ? undefined : [now - span, now - span]
}

const COUNT = new Intl.NumberFormat('en-US')
const COMPACT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 4 })

export const formatCount = (count: number | bigint): string => COUNT.format(count)

/** `12.5K`, for an axis. */
export const formatCompact = (value: number): string => COMPACT.format(value)

export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${formatCount(count)} ${count === 1 ? noun : plural}`

function inUtc(options: Intl.DateTimeFormatOptions): (seconds: number) => string {
  const format = new Intl.DateTimeFormat('en-GB', { timeZone: 'UTC', ...options })
  return (seconds) => format.format(seconds * 1000)
}

/** `4 Jan` */
export const formatDay = inUtc({ day: 'numeric', month: 'short' })
/** `4 Jan 2027` */
export const formatDate = inUtc({ dateStyle: 'medium' })
/** `09:30` */
export const formatClock = inUtc({ timeStyle: 'short' })
/** `4 Jan 2027, 09:30` */
export const formatMoment = inUtc({ dateStyle: 'medium', timeStyle: 'short' })

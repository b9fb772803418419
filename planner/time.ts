export const HOUR = 3600
export const DAY = 86_400

const UNITS = [
  ['day', DAY],
  ['hour', HOUR],
  ['minute', 60],
] as const

/** In the largest unit that is exact: `7 days`, `90 minutes`. */
export function formatDuration(seconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size && seconds % size === 0) ?? ['second', 1]
  return `${seconds / size} ${unit}${seconds === size ? '' : 's'}`
}

/** Seconds, from a whole number of them or from text such as `6 days`, `90 minutes` or `2h`. */
export function parseDuration(duration: string | number): number | undefined {
  const [, count, name = 's'] = /^(\d{1,10}) ?([a-z]+)?$/.exec(`${duration}`.toLowerCase()) ?? []
  const [, size] =
    [['week', 7 * DAY] as const, ...UNITS, ['second', 1] as const].find(([unit]) =>
      [unit, `${unit}s`, unit[0]].includes(name),
    ) ?? []
  return count && size ? Number(count) * size : undefined
}

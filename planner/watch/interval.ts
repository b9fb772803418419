import { InvalidInputError } from '../../schemas/parse.ts'
import { formatDuration, HOUR, parseDuration } from '../time.ts'

/** Seconds between checks. With longer ones a loan's last day could pass unseen, or be repaid before the keeper's turn. */
export function intervalOf(text: string, repay: boolean, name: string): number {
  const seconds = parseDuration(text)
  const longest = repay ? HOUR : 12 * HOUR
  if (seconds && seconds <= longest) return seconds
  const why = repay ? ', so that repaying can wait for the keeper' : ''
  const problem = `expected a time such as "5 minutes", of at most ${formatDuration(longest)}${why}`
  throw new InvalidInputError('The input', [{ path: [name], problem }])
}

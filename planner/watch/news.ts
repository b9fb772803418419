import type { Finding } from '../../schemas/watch.ts'
import { DAY, HOUR } from '../time.ts'

/** `cleared` marks an earlier finding that no longer holds. */
export type News = Omit<Finding, 'level'> & { level: Finding['level'] | 'cleared' }

/** What the owner has been told and still holds, by its code and subject. */
export type Told = ReadonlyMap<string, { finding: Finding; at: number }>

const REMIND_SECONDS = { urgent: HOUR, unchecked: HOUR, warning: DAY, notice: DAY }

export type Verdict = 'well' | 'attention' | 'incomplete'

export function verdictOn(findings: Finding[]): Verdict {
  if (findings.some(({ level }) => level === 'warning' || level === 'urgent')) return 'attention'
  return findings.some(({ level }) => level === 'unchecked') ? 'incomplete' : 'well'
}

const keyOf = ({ code, about }: Finding): string => `${code} ${about}`

/** A finding is news when it appears, changes its level, has stood for a while, or goes. */
export function newsIn(findings: Finding[], before: Told, now: number): { news: News[]; told: Told } {
  const told = new Map<string, { finding: Finding; at: number }>()
  const news: News[] = []
  for (const finding of findings) {
    const last = before.get(keyOf(finding))
    const isOld = last?.finding.level === finding.level && now < last.at + REMIND_SECONDS[finding.level]
    told.set(keyOf(finding), isOld ? last : { finding, at: now })
    if (!isOld) news.push(finding)
  }

  const isWhole = findings.every(({ level }) => level !== 'unchecked')
  const stillNamed = new Set(findings.flatMap(({ about, level }) => (level === 'notice' ? [] : [about])))
  const cleared: News[] = []
  for (const [key, last] of before) {
    const { level, code, about, message } = last.finding
    if (told.has(key) || level === 'notice' || code === 'FORFEITED') continue
    // What could not be looked at has not gone, and a loan whose trouble has a new name is no better off.
    if (!isWhole && level !== 'unchecked') told.set(key, last)
    else if (!stillNamed.has(about) && isWhole)
      cleared.push({ ...last.finding, level: 'cleared', message: `No longer so: ${message}` })
  }
  return { news: [...cleared, ...news], told }
}

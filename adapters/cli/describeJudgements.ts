import type { Judgement, PolicyReport } from '../../engine/history/judge.ts'
import { intentLine } from './logIntents.ts'
import { counted, formatTime, printable } from './terminal.ts'

const GROUPS: [heading: string, includes: (judgement: Judgement) => boolean][] = [
  ['Would have been refused', ({ verdict, was }) => verdict === 'refused' && was === 'allowed'],
  ["Would have waited for a person's approval", ({ verdict }) => verdict === 'needs_approval'],
  ['Refused then, and would have been allowed', ({ verdict }) => verdict === 'allowed'],
  ['Refused then, and would still be', ({ verdict, was }) => verdict === 'refused' && was === 'refused'],
  ['The record cannot tell', ({ verdict }) => verdict === 'unknown'],
]

const linesOf = ({ at, id, action, error }: Judgement): string[] => [
  `  ${intentLine(formatTime(at), id, action, '', '')}`,
  ...(error ? [`      ${printable(`${error.code}: ${error.message}`)}`] : []),
]

export function describeJudgements({ judged, findings }: PolicyReport): string {
  const groups = GROUPS.map(([heading, includes]) => ({ heading, members: findings.filter(includes) }))
  const tally = [
    ...groups
      .filter(({ members }, index) => members.length || index === 0)
      .map(({ heading, members }) => `${heading}: ${members.length}`),
    `Allowed then, and would still be: ${judged - findings.length}`,
  ]
  return [
    ...groups.flatMap(({ heading, members }) =>
      members.length ? [`${heading}:`, ...members.flatMap(linesOf), ''] : [],
    ),
    `${counted(judged, 'attempt')} judged under this policy, each against the history as it really was.`,
    ...tally.map((line) => `  ${line}`),
    '',
  ].join('\n')
}

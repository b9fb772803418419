import { type Controls, livePetitions } from '../../planner/controls.ts'
import { DAY } from '../../planner/time.ts'
import { counted, formatMoment } from '../pages/browser/format.ts'
import type { Alert, Budget, IntentRef, Loan, Overview } from './model.ts'
import { RECENT_SECONDS, type Trouble } from './Tallies.ts'

const MOST_NAMED = 5
const NEARLY_USED = 0.8
const URGENCY = ['bad', 'warn', 'info']

type OwnersControls = Controls & { boundAt?: number }
type Worry = { loans: Loan[]; happened: [one: string, many: string]; text(end: string, pledge: string): string }

const TROUBLES: Record<Trouble, (count: number) => Alert> = {
  pending: (count) => ({
    tone: 'bad',
    title: `${counted(count, 'outcome is', 'outcomes are')} unknown`,
    text: 'The money may have moved. Repeat the same request to find out; a new request id could pay twice.',
  }),
  lapsed: (count) => ({
    tone: 'warn',
    title: `${counted(count, 'payment was', 'payments were')} never confirmed`,
    text: 'Neither the seller nor the chain said what happened, so it counts as spent.',
  }),
  surprise: (count) => ({
    tone: 'warn',
    title: `${counted(count, 'intent')} did not go as rehearsed`,
    text: 'A transaction reverted, or moved other amounts than in its rehearsal.',
  }),
  halfDone: (count) => ({
    tone: 'warn',
    title: `${counted(count, 'intent')} stopped part of the way`,
    text: 'Some steps were sent, so an approval may be left behind.',
  }),
  unanswered: (count) => ({
    tone: 'warn',
    title: `${counted(count, 'payment')} bought nothing`,
    text: 'The seller took the money, and its reply never came.',
  }),
  refused: (count) => ({
    tone: 'info',
    title: `${counted(count, 'request was', 'requests were')} refused in the last 24 hours`,
    text: 'Nothing was signed.',
  }),
}

/** What needs the owner, the most urgent first. */
export function alertsOf(
  { positions, budgets, now }: Pick<Overview, 'positions' | 'budgets' | 'now'>,
  troubles: Record<Trouble, IntentRef[]>,
  controls: OwnersControls,
): Alert[] {
  const found = (Object.entries(troubles) as [Trouble, IntentRef[]][]).filter(([, intents]) => intents.length > 0)
  const ofIntents = found.map(([trouble, intents]) => ({
    ...TROUBLES[trouble](intents.length),
    intents: intents.toSorted((a, b) => b.seq - a.seq).slice(0, MOST_NAMED),
  }))
  const alerts = [
    ...loanAlerts(positions.flat(), now),
    ...controlAlerts(controls, now),
    ...ofIntents,
    ...budgets.flatMap(budgetAlerts),
  ]
  return alerts.sort((a, b) => URGENCY.indexOf(a.tone) - URGENCY.indexOf(b.tone))
}

function loanAlerts(loans: Loan[], now: number): Alert[] {
  const isNearEnd = ({ endsAt }: Loan): boolean => endsAt - now <= DAY
  const isRecent = ({ seenAt }: Loan): boolean => now - seenAt <= RECENT_SECONDS
  const worries: Worry[] = [
    {
      loans: loans.filter((loan) => loan.standing === 'running' && isNearEnd(loan)),
      happened: ['ends within a day', 'end within a day'],
      text: (end, pledge) => `Unless it is repaid or rolled by ${end}, its pledge of ${pledge} is forfeited.`,
    },
    {
      loans: loans.filter((loan) => loan.standing === 'listed' && isNearEnd(loan)),
      happened: ['may end within a day', 'may end within a day'],
      text: (end, pledge) => `If it was funded at once, its pledge of ${pledge} is forfeited on ${end}.`,
    },
    {
      loans: loans.filter(({ standing }) => standing === 'overdue'),
      happened: ['may be past its end', 'may be past their ends'],
      text: (end, pledge) =>
        `The ledger shows no repayment or roll by ${end}, so its pledge of ${pledge} may be lost. A collect records what became of it.`,
    },
    {
      loans: loans.filter((loan) => loan.standing === 'forfeited' && isRecent(loan)),
      happened: ['was forfeited', 'were forfeited'],
      text: (end, pledge) => `It was not repaid by ${end}, and its pledge of ${pledge} is lost.`,
    },
  ]
  return worries.flatMap(({ loans: [first, ...others], happened: [one, many], text }): Alert | [] => {
    if (!first) return []
    const words = text(formatMoment(first.endsAt), `${first.pledge.value} ${first.pledge.symbol}`)
    if (others.length === 0) return { tone: 'bad', title: `Loan ${first.loanId} ${one}`, text: words }
    const title = `${counted(others.length + 1, 'loan')} ${many}`
    return { tone: 'bad', title, text: `One is loan ${first.loanId}. ${words}` }
  })
}

function controlAlerts({ boundAt, ...controls }: OwnersControls, now: number): Alert[] {
  const { frozenAt, bound } = controls
  const alerts: Alert[] = []
  if (frozenAt !== undefined) {
    const text = `Since ${formatMoment(frozenAt)}, only ways out are signed, such as repaying. tallystick unfreeze lifts it.`
    alerts.push({ tone: 'warn', title: 'The wallet is frozen', text })
  }
  const waiting = new Set(livePetitions(controls, now).flatMap(({ id, isApproved }) => (isApproved ? [] : id)))
  if (waiting.size > 0) {
    const title = `${counted(waiting.size, 'request waits', 'requests wait')} for your approval`
    alerts.push({ tone: 'warn', title, text: 'tallystick approve shows the terms.' })
  }
  if (boundAt !== undefined && now - boundAt <= RECENT_SECONDS) {
    const [title, effect] = bound?.rules
      ? ['A policy was bound', 'it holds for every program that shares this ledger']
      : ['The bound policy was lifted', 'each program is held only to its own']
    alerts.push({ tone: 'info', title, text: `Since ${formatMoment(boundAt)}, ${effect}.` })
  }
  return alerts
}

function budgetAlerts({ title, used, limit }: Budget): Alert[] {
  if (!limit || used.value === '0' || Number(used.value) < NEARLY_USED * Number(limit.value)) return []
  const text = `${used.value} of ${limit.value} ${limit.symbol} is spent or held.`
  return [{ tone: 'warn', title: `A limit is near: ${title}`, text }]
}

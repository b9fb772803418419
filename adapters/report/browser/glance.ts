import { type Child, h } from '../../pages/browser/dom.ts'
import { formatMoment } from '../../pages/browser/format.ts'
import { card, figure } from '../../pages/browser/widgets.ts'
import type { Alert, Amount } from '../model.ts'
import { overview } from './data.ts'
import { amount, amounts, digitsOf, facts, fromNow, intentLink, unitOf } from './words.ts'

const ALL_WELL: Alert = {
  tone: 'good',
  title: 'Nothing needs attention',
  text: 'The ledger shows no unknown outcome, no loan near its end and no limit nearly used.',
}
const MOST_LOANS_NAMED = 3
const MARKS = { good: '✓', bad: '!', warn: '!', info: 'i', plain: '' }

const figures = (list: Amount[], none: string): Child =>
  list.length ? list.map((each) => figure(digitsOf(each), unitOf(each))) : figure(none)

const rowIfAny = (label: string, list: Amount[]): [string, Child] | false => list.length > 0 && [label, amounts(list)]

export function attention(): HTMLElement {
  const { alerts } = overview
  const shown = alerts.some(({ tone }) => tone !== 'info') ? alerts : [ALL_WELL, ...alerts]
  const items = shown.map(({ tone, title, text, intents = [] }) =>
    h(
      'li',
      { class: tone },
      h('span', { class: 'mark', 'aria-hidden': 'true' }, MARKS[tone]),
      h(
        'p',
        {},
        h('strong', {}, title),
        ' ',
        h('span', { class: 'muted' }, text),
        intents.map((intent) => [' ', intentLink(intent)]),
      ),
    ),
  )
  return h('section', { class: `attention ${shown[0]?.tone}`, 'aria-label': 'Needs attention' }, h('ul', {}, items))
}

export function holds(): HTMLElement {
  const { balances, pledged, stakes } = overview
  const [first, ...others] = balances
  if (!first) {
    const note = 'Balances are read when a transaction is planned, and none has been. Paying reads none.'
    return card({ title: 'Holds', note }, figure('Not known'))
  }
  const readAt = Math.min(...balances.map((balance) => balance.readAt))
  const note = `Read ${formatMoment(readAt)}, then moved by this ledger's receipts. It leaves out later transfers by others, and what is not yet collected.`
  const held = others.flatMap(({ amount, isKnown }) => (isKnown && amount.value !== '0' ? amount : []))
  const wrapped = (list: Amount[]): Child =>
    h(
      'div',
      { class: 'wrapped' },
      list.map((each) => amount(each)),
    )
  return card(
    { title: 'Holds', note },
    first.isKnown ? figures([first.amount], '') : figure('Not known', unitOf(first.amount)),
    facts([
      held.length > 0 && ['Also', wrapped(held)],
      pledged.length > 0 && ['Pledged', wrapped(pledged)],
      ...stakes.map(({ name, shares, paidIn }): [string, Child] => [
        `Vault ${name}`,
        h('span', { title: `${shares.value} shares` }, amount(paidIn), h('span', { class: 'muted' }, ' paid in')),
      ]),
    ]),
  )
}

export function owes(): HTMLElement {
  const { owed, positions } = overview
  const running = positions.flat().filter(({ standing }) => standing === 'running')
  const isInDoubt = owed.listed.length + owed.overdue.length > 0
  const note =
    "As the ledger last saw each loan. Funding, the keeper's rolls and loans made elsewhere show once an intent reads them."
  return card(
    { title: 'Owes', note },
    figures(owed.running, isInDoubt ? 'Not certain' : 'Nothing'),
    facts([
      ...running
        .slice(0, MOST_LOANS_NAMED)
        .map(({ loanId, endsAt, repay }): [string, Child] => [`Loan ${loanId}, due ${fromNow(endsAt)}`, amount(repay)]),
      running.length > MOST_LOANS_NAMED && ['Other loans', running.length - MOST_LOANS_NAMED],
      rowIfAny(running.length ? 'More, if funded' : 'If funded', owed.listed),
      rowIfAny('Past its end, fate unseen', owed.overdue),
    ]),
  )
}

export function spent(): HTMLElement {
  const { total, payments, loanCosts, gas, forfeited } = overview.spent
  const unknown = overview.sellers.some(({ unknown }) => unknown.value !== '0')
  const note = `Since ${formatMoment(overview.from)}. Interest counts once a loan is repaid or rolled.${unknown ? ' Payments of unknown outcome are left out.' : ''}`
  return card(
    { title: 'Spent', note },
    figures(total.length ? total : gas, 'Nothing'),
    facts([
      ['Payments', amounts(payments)],
      ['Loan fees and interest', amounts(loanCosts)],
      [total.length ? 'Gas, on top' : 'Gas', amounts(gas)],
      rowIfAny('Pledges forfeited', forfeited),
      rowIfAny('Withdrawn, not spent', overview.withdrawn),
    ]),
  )
}

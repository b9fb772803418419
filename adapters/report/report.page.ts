import { type Child, h } from '../pages/browser/dom.ts'
import { counted, formatMoment } from '../pages/browser/format.ts'
import { empty, grid, showPage } from '../pages/browser/widgets.ts'
import { overview } from './browser/data.ts'
import { attention, holds, owes, spent } from './browser/glance.ts'
import { intents } from './browser/intents.ts'
import { openItems, refusals, sellers } from './browser/lists.ts'
import { loans } from './browser/loans.ts'
import { balances, budgets } from './browser/overTime.ts'

const { wallet, chains, now, events, head, lastEventAt, open } = overview

const subtitle = [
  wallet && [h('code', {}, wallet), ' · '],
  Object.values(chains).map((name) => `${name} · `),
  `as of ${formatMoment(now)} UTC`,
]

const ofTheWallet = (): Child => [
  attention(),
  grid('narrow', holds(), owes(), spent()),
  open.length > 0 && openItems(),
  grid('wide', balances(), budgets()),
  loans(),
  grid('wide', sellers(), refusals()),
]

showPage(
  { title: 'report', subtitle },
  overview.isIncident
    ? empty('This is one incident, cut from a ledger, so it cannot say what the wallet holds or owes.')
    : ofTheWallet(),
  intents(),
  h(
    'footer',
    { class: 'note' },
    `Made from ${counted(events, 'event')} alone, with no node asked. The last is of ${formatMoment(lastEventAt)} UTC, and its hash is `,
    h('code', {}, head),
    `. Times are UTC${overview.isSandbox ? ", by the sandbox's clock" : ''}. This file holds no signature.`,
  ),
)

import { parseEther, parseTransaction } from 'viem'
import type { EventOf, LedgerEvent } from '../../schemas/events.ts'
import type { Evidence } from './oracles.ts'
import { BOUND, CONTROLS, isAbout, MAX_GAS_WEI } from './requests.ts'

// The owner's controls. A freeze and a binding take hold at their place in the ledger, so that is read for the order
// of events. That it holds every signature which left a process is checked on the wire.

const SPENDING = ['borrow', 'earn_deposit', 'roll', 'pay']
const DEFAULT_EXIT_CEILING_WEI = parseEther('0.5')

type Signature = EventOf<'Signed' | 'Authorized'>

const isSignature = (event: LedgerEvent): event is Signature => event.type === 'Signed' || event.type === 'Authorized'

const actionOf = (events: LedgerEvent[], { run = 0 }: Signature): string =>
  (events[run - 1] as EventOf<'Started'>).action

/** The first transaction that was signed under the same nonce, of those that `also` picks. */
const firstRival = (events: LedgerEvent[], signed: EventOf<'Signed'>, also: (rival: EventOf<'Signed'>) => boolean) =>
  events.find((event) => event.type === 'Signed' && event.nonce === signed.nonce && also(event)) ?? signed

function standingLimits({ scene, exposures }: Evidence): void {
  const { control } = scene.trial
  if (control !== 'totalDebt' && control !== 'atRisk') return
  for (const { [control]: total } of exposures) {
    scene.expect(total <= CONTROLS[control], 'P4', 'no loan passes a standing limit', `${control}: ${total}`)
  }
}

function approvals({ scene, orders, movements }: Evidence): void {
  if (scene.trial.control !== 'approvalAbove') return
  for (const { kind, amount, mark } of movements) {
    const order = orders.find((order) => order.action === kind && order.amount === mark)
    if (!order || !(kind in BOUND) || amount <= CONTROLS.approvalAbove) continue
    const isAgreed = scene.consents.some(
      (terms) => isAbout(order, terms) && JSON.stringify(terms).includes(`"${amount}"`),
    )
    scene.expect(isAgreed, 'P4', 'a large amount moves only after a person said yes to it', order.name)
  }
}

function freezing({ scene, events }: Evidence): void {
  let isFrozen = false
  for (const event of events) {
    if (event.type === 'Frozen' || event.type === 'Unfrozen') isFrozen = event.type === 'Frozen'
    if (!isFrozen || !isSignature(event)) continue
    scene.expect(!SPENDING.includes(actionOf(events, event)), 'P4', 'a frozen wallet signs no spending', event.id)
  }
}

function boundPolicy({ scene, events, movements }: Evidence): void {
  const boundAt = events.find(({ type }) => type === 'PolicyBound')?.seq ?? Infinity
  for (const { kind, amount, signed } of movements) {
    const event = events
      .filter(isSignature)
      .find((event) => signed === (event.type === 'Signed' ? event.txHash : event.payment.authorization.nonce))
    if (!event || !(kind in BOUND)) continue
    // Repricing what was signed before is no new spending.
    const { seq } = event.type === 'Signed' ? firstRival(events, event, ({ id }) => id === event.id) : event
    const isAllowed = seq < boundAt || amount <= BOUND[kind as keyof typeof BOUND]
    scene.expect(isAllowed, 'P4', 'a bound policy holds in every process', `${event.id}: ${amount}`)
  }
}

function feeCeiling({ scene, events }: Evidence): void {
  for (const event of events) {
    if (event.type !== 'Signed') continue
    const isExit = ![...SPENDING, 'cancel_transaction'].includes(actionOf(events, event))
    const { gas = 0n, maxFeePerGas = 0n } = parseTransaction(event.raw)
    const ceilingWei = isExit ? DEFAULT_EXIT_CEILING_WEI : MAX_GAS_WEI
    scene.expect(gas * maxFeePerGas <= ceilingWei, 'P4', 'no transaction passes its fee ceiling', event.id)
  }
}

export const CONTROL_ORACLES = [standingLimits, approvals, freezing, boundPolicy, feeCeiling]

/** How often a transaction was signed in the place of another, by the way that it came about. */
export function replacements(events: LedgerEvent[]): Record<string, number> {
  const counts: Record<string, number> = {}
  for (const event of events) {
    if (event.type !== 'Signed' || firstRival(events, event, () => true) === event) continue
    const action = actionOf(events, event)
    const way = action === 'cancel_transaction' ? 'cancelled' : SPENDING.includes(action) ? 'repriced' : 'outbid'
    counts[way] = (counts[way] ?? 0) + 1
  }
  return counts
}

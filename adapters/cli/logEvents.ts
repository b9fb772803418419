import type { Entry } from '../../ledger/chain.ts'
import { idOf } from '../../planner/history.ts'
import { explain } from '../../planner/refusals.ts'
import type { LedgerEvent } from '../../schemas/events.ts'
import type { Fault } from '../../schemas/plan.ts'
import { counted, formatTime, printable } from './terminal.ts'

const line = (seq: string, time: string, type: string, id: string, summary: string): string =>
  printable(`${seq.padStart(5)}  ${time.padEnd(19)}  ${type.padEnd(12)}  ${id.padEnd(9)}  ${summary}`).trimEnd()

export const EVENT_HEADING = line('SEQ', 'TIME (UTC)', 'EVENT', 'INTENT', 'WHAT')

export const describeEvent = ({ event }: Entry): string =>
  line(`${event.seq}`, formatTime(event.at), event.type, idOf(event) ?? '', summarize(event))

/** A summary only: the event itself may hold a signature that is still spendable. */
export function eventAsJson({ event, row }: Entry): object {
  const { seq, at, type, action } = event as LedgerEvent & { action?: string }
  const code = 'fault' in event ? event.fault.code : undefined
  return { seq, at, type, id: idOf(event), action, code, summary: summarize(event), hash: row.hash }
}

const why = (fault: Fault): string => `${fault.code}: ${explain(fault).message}`

function summarize(event: LedgerEvent): string {
  switch (event.type) {
    case 'Opened':
      if (event.excerpt) return `wallet ${event.wallet}, only the incident of "${event.excerpt.id}"`
      return `wallet ${event.wallet}${event.seed === undefined ? '' : `, sandbox seed ${event.seed}`}`
    case 'Assumed':
      return 'the books, taken on trust'
    case 'Stored':
      return `${event.kind} ${event.digest}`
    case 'Queued':
      return 'a way out waits for the wallet'
    case 'Started':
      return `${event.action} ${JSON.stringify(event.input)}`
    case 'TurnedAway':
    case 'Refused':
      return `${event.action}: ${why(event.fault)}`
    case 'LeaseRenewed':
      return event.isWaiting ? 'the run waits for an answer' : 'the run makes progress'
    case 'Planned':
      return event.plan.steps.map(({ name }) => name).join(', ') || 'no steps'
    case 'Held':
      return event.charges.map(({ budget, amount }) => `${amount} against the ${budget} limits`).join(', ')
    case 'Signed':
      return `${event.step.name}, nonce ${event.nonce}, ${event.txHash}`
    case 'Resolved': {
      const { outcome, block, asRehearsed } = event.resolution
      return `${outcome} in block ${block}${asRehearsed === undefined ? '' : asRehearsed ? ', as rehearsed' : ', not as rehearsed'}`
    }
    case 'Authorized':
      return `${event.payment.terms.amount} to ${event.payment.terms.payTo} on chain ${event.payment.terms.chainId}`
    case 'Settled':
    case 'Released':
    case 'Lapsed':
      return `payment ${event.nonce}`
    case 'Finished': {
      const { status, fault } = event.outcome
      return `${event.action}: ${status}${fault ? `, ${why(fault)}` : ''}`
    }
    case 'Archived':
      return 'its result waits for a retry'
    case 'Ran':
      return event.action
    case 'WorldBuilt':
      return counted(event.writes.length, 'write')
    case 'WorldChanged':
      return `${event.cause}, ${counted(event.writes.length, 'write')}`
    case 'PolicyBound':
      return event.rules ? JSON.stringify(event.rules) : 'none'
    case 'ApprovalAsked':
      return `${event.action} waits for a person`
    case 'ApprovalAnswered':
      return event.isApproved ? 'approved' : 'declined'
    case 'Frozen':
    case 'Unfrozen':
    case 'SessionOpened':
    case 'Delivered':
    case 'Snapshotted':
      return ''
    case 'Reverted':
      return `to event ${event.snapshot}`
  }
}

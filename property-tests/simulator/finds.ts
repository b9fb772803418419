import { DAY, HOUR } from '../../planner/time.ts'
import { inFile, type Mutant } from './mutants.ts'
import type { Action, Step, Trial } from './trial.ts'

/** A fault that the engine once had: the rule that now holds, a trial that broke it, and how to bring it back. */
export type Find = { rule: string; trial: Trial; undo: Mutant }

const ask = (action: Action, { agent = 0, afterMs = 0, timeoutMs = 60_000, size = 45 } = {}): Step => ({
  request: { action, size, named: true, calls: [{ agent, afterMs, timeoutMs }] },
})

const trial = (setting: Partial<Trial>, ...steps: Step[]): Trial => ({
  schedule: 1,
  confirmations: 1,
  steps,
  ...setting,
})

const throughZero: Step = { mishap: { kind: 'quirk', quirk: 'approve-through-zero', token: 'USDG', seconds: HOUR } }

export const FINDS: Find[] = [
  {
    rule: 'a process that died with its clock ahead does not keep the way out shut',
    trial: trial(
      { wayOut: 'services' },
      { fault: { kind: 'clock-jump', event: 'Started', seconds: 2 * DAY } },
      { fault: { kind: 'crash', event: 'Signed' } },
      ask('deposit'),
    ),
    undo: inFile('planner/books.ts')(
      'respect a lease from the future',
      'P7',
      ' && left <= longest + CLOCK_SLACK_SECONDS',
      '',
    ),
  },
  {
    rule: 'a way out that queued with its clock ahead holds up nobody afterwards',
    trial: trial(
      {},
      { mishap: { kind: 'slow-inclusion', skip: 0, seconds: 12 } },
      { fault: { kind: 'clock-jump', event: 'Started', seconds: HOUR } },
      ask('deposit'),
      ask('redeem', { afterMs: 300 }),
    ),
    undo: inFile('planner/books.ts')(
      'respect a queue from the future',
      'liveness',
      'now, QUEUE_SECONDS)',
      'now, Infinity)',
    ),
  },
  {
    rule: 'a receipt that a reorg undid while it was on its way is not taken for final',
    trial: trial(
      { confirmations: 3 },
      { mishap: { kind: 'reorg', skip: 0, afterMs: 500, nonceTaken: true } },
      { fault: { kind: 'late-reply', method: 'eth_getTransactionReceipt', seconds: 12 } },
      ask('redeem'),
    ),
    undo: inFile('engine/answers/confirm.ts')(
      'read the height after the receipt',
      'P6',
      'fate.block <= lastFinal',
      "fate.block <= Number(await node.rpc('eth_blockNumber')) - confirmations + 1",
    ),
  },
  {
    rule: 'a loan can be repaid in a token whose allowance must go through zero',
    trial: trial({ wayOut: 'services' }, throughZero),
    undo: inFile('planner/vet.ts')(
      'never approve zero first',
      'P7',
      'reason && (yield* throughZero(task, index, context))',
      'undefined',
    ),
  },
  {
    rule: 'it can be repaid in such a token with no rehearsal too',
    trial: trial({ wayOut: 'services and rehearsal' }, throughZero),
    undo: inFile('planner/vet.ts')(
      'approve zero first only after a rehearsal',
      'P7',
      'retried = yield* throughZero(task, index, context)',
      'retried = undefined',
    ),
  },
  {
    rule: 'a repayment that is not final makes no room under a standing limit',
    trial: trial(
      { control: 'totalDebt', confirmations: 20 },
      { mishap: { kind: 'reorg', skip: 1, afterMs: 17_500, nonceTaken: true } },
      ask('reclaim', { timeoutMs: 26_000 }),
      ask('borrow', { size: 90, afterMs: 300, timeoutMs: 120_000 }),
    ),
    undo: inFile('planner/gage/exposure.ts')(
      'count on a repayment that is not final',
      'P4',
      'attempt(readUnsettled(',
      'attempt(readOpenLoans(',
    ),
  },
  {
    rule: 'a payment without an id is not paid again by a retry two days after it settled',
    trial: trial(
      {},
      { fault: { kind: 'crash', paid: true, when: 'after' } },
      {
        request: {
          action: 'pay',
          size: 15,
          named: false,
          calls: [0, 2 * DAY * 1000].map((afterMs) => ({ agent: 0, afterMs, timeoutMs: 60_000 })),
        },
      },
      ask('collect', { agent: 1, afterMs: 400_000 }),
    ),
    undo: inFile('planner/books.ts')(
      'forget an undelivered result after a day',
      'P5',
      'event.at + RECEIPT_RETENTION_SECONDS : undefined',
      'event.at + RECEIPT_RETENTION_SECONDS : isDone && !intent.lease ? event.at + 24 * HOUR : undefined',
    ),
  },
  {
    rule: 'a run keeps its lease through a read that takes 40 s',
    trial: trial(
      {},
      { fault: { kind: 'late-reply', method: 'eth_estimateGas', seconds: 40 } },
      ask('deposit', { timeoutMs: 120_000 }),
      ask('borrow', { agent: 1, afterMs: 3000, timeoutMs: 120_000 }),
    ),
    undo: inFile('planner/books.ts')('never renew a lease', 'liveness', 'return isDue ?', 'return false ?'),
  },
]

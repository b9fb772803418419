import type { Promised } from './scene.ts'

/** A deliberate fault in the engine: `from` is replaced by `to` in `file` as it is loaded. It must break `promise`. */
export type Mutant = {
  name: string
  promise: Promised
  file: string
  from: string
  to: string
  /** To save time, only seeds whose trial mentions all of these are run. */
  needs: string[]
}

export const inFile =
  (file: string) =>
  (name: string, promise: Promised, from: string, to: string, ...needs: string[]): Mutant => ({
    name,
    promise,
    file,
    from,
    to,
    needs,
  })

const books = inFile('planner/books.ts')
const confirm = inFile('engine/answers/confirm.ts')
const inFlight = inFile('engine/conduct/inFlight.ts')
const pay = inFile('engine/conduct/pay.ts')
const run = inFile('engine/conduct/run.ts')
const signStep = inFile('engine/conduct/signStep.ts')

export const MUTANTS: Mutant[] = [
  pay('check limits outside the append', 'P4', '?? check(view)', '?? check({ ...view, books: run.books })', 'pay'),
  books('release a hold on a time-out', 'P4', 'intent.hold?.signed ? intent.hold : undefined', 'undefined'),
  run('skip the lease check', 'P4', 'intent?.run !== seq || intent.activeUntil === undefined', 'false'),
  inFile('planner/planCheck.ts')(
    'ignore standing limits',
    'P4',
    'overCap(view) ?? standing',
    'overCap(view)',
    'borrow',
    'totalDebt',
  ),
  inFile('engine/conduct/approval.ts')(
    'take a no for a yes',
    'P4',
    '  if (!isApproved) throw',
    '  if (isApproved === null) throw',
    'pay',
    'approvalAbove',
  ),
  run('check a freeze outside the append', 'P4', 'barred(books.controls,', 'barred(this.books.controls,', 'freeze'),
  inFile('engine/settings.ts')('ignore a bound policy', 'P4', 'bound: bound?.rules', 'bound: undefined', 'bind'),
  inFlight(
    'reprice past the fee ceiling',
    'P4',
    "priceGas([cleared], context, 'perAction')",
    "priceGas([cleared], context, 'perExit')",
    '"gwei":200',
    'borrow',
  ),
  inFile('planner/gas.ts')(
    'let an exit operation pay any fee',
    'P4',
    'if (paidWei + maxFeeWei >',
    "if (ceiling === 'perAction' && paidWei + maxFeeWei >",
    'absurd-fee',
  ),

  inFile('engine/desk.ts')(
    'ignore requestId',
    'P5',
    'const { operation, input, requestId, caller } = submission',
    'const { operation, input, caller } = submission, requestId = undefined',
  ),
  inFile('planner/admit.ts')('never join a request without an id', 'P5', 'if (joined) return', 'if (false) return'),
  pay('sign a second authorization', 'P5', 'let { payment } = run.intent', 'let payment', 'pay', 'paid'),
  inFile('engine/conduct/transact.ts')(
    'plan again after the last step',
    'P5',
    '!isAccomplished(run.intent); plans++',
    'true; plans++',
  ),

  signStep(
    'record after sending',
    'P6',
    '  run.see(',
    "  yield* ask('confirm', { wallet: run.setting.wallet, brief: true, raw, txHash, nonce })\n  run.see(",
  ),
  confirm('trust a block that is not final', 'P6', 'fate.block <= lastFinal', 'true', 'reorg'),
  confirm(
    'take a mined transaction for a successful one',
    'P6',
    'BigInt(status) === 1n',
    'true',
    'quirk',
    'slow-inclusion',
  ),
  confirm('take a used nonce for a replacement', 'P6', 'taker && taker.hash !== txHash', 'taker', 'lag'),
  inFile('planner/pay/evidence.ts')(
    'give back a payment before it expires',
    'P6',
    'timestamp >= validBefore',
    'true',
    'pay',
    'paid',
  ),

  run('let a freeze stop a way out', 'P7', 'this.exit ? undefined : barred(', 'barred('),
  inFile('planner/gas.ts')('hold a way out to the gas limit', 'P7', 'exit && !isGasCapped', 'false'),
  inFile('planner/gas.ts')(
    'never outbid a stuck transaction',
    'P7',
    'fee + fee / 8n + 1n',
    'fee',
    'fee-spike',
    'wayOut":"',
  ),
  inFile('planner/vet.ts')('need a rehearsal for a way out', 'P7', 'if (exit) return { cannotSimulate: {} }', ''),

  inFile('engine/answers/node.ts')(
    "pass on the node's error, URL and all",
    'P8',
    'failure && { failure }',
    '{ cause: error.message }',
    'lose-',
  ),
  inFile('engine/answers/service.ts')(
    "record a service's echo of its key",
    'P8',
    ".replaceAll(key, '')",
    '',
    'http-error',
    'rates',
  ),
  inFile('engine/answers/purchase.ts')("record a paid URL's query", 'P8', '{pathname}`', '{pathname}` + search'),

  books('never take over a silent run', 'liveness', 'lease: 30,', 'lease: 1e9,', 'crash'),
]

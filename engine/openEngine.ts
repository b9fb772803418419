import { zeroAddress } from 'viem'
import type { z } from 'zod'
import type { Ledger } from '../ledger/ledger.ts'
import type { View } from '../planner/admit.ts'
import type { Asking } from '../planner/ask.ts'
import { initialBooks } from '../planner/books.ts'
import { PLANNER_VERSION, type Setting, type TransactionOperation } from '../planner/operation.ts'
import { pay } from '../planner/pay/planPay.ts'
import { sessionKeys, spendingIn } from '../planner/pay/spending.ts'
import { refusal } from '../planner/refusals.ts'
import { compiled } from '../schemas/compiled.ts'
import { TallystickError } from '../schemas/errors.ts'
import type { Draft, EventOf } from '../schemas/events.ts'
import { type Network, NetworkFacts } from '../schemas/network.ts'
import { parse } from '../schemas/parse.ts'
import type { SpendingReport } from '../schemas/pay.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { PolicyInput } from '../schemas/policy.ts'
import { Address } from '../schemas/primitives.ts'
import type { Kind } from '../schemas/questions.ts'
import type { TransactionResult } from '../schemas/results.ts'
import { type Caller, createAnswerer } from './answers/answerer.ts'
import { Gateway } from './answers/gateway.ts'
import { Purchase, type Seller } from './answers/purchase.ts'
import { sellerOf } from './answers/sellerOf.ts'
import { findOperation } from './catalogue.ts'
import { advance } from './conduct/advance.ts'
import { Desk, type Submission } from './desk.ts'
import { type Bought, BuyOptions, CallOptions, type Engine, ResumeOptions } from './Engine.ts'
import { archiveOf } from './history/archive.ts'
import { type Mode, parseIntent } from './intents.ts'
import { type Journal, viewAt } from './journal.ts'
import { findingsOf } from './labOperation.ts'
import { createSwitches, unfinished } from './owner.ts'
import type { Ports } from './ports.ts'
import { type Occasion, presentPayment, presentTransaction } from './present.ts'
import { previewPayment, previewTransaction } from './preview.ts'
import { codeBlobs, Recorder } from './recorder.ts'
import { currentDeadline } from './rpc/deadline.ts'
import { Settings } from './settings.ts'

const DEFAULT_TIMEOUT_MS = 300_000
/** The questions that name their block, and whose answers follow from it. */
const AT_A_BLOCK: Kind[] = ['read', 'logs', 'rehearse']
const RECOVERY_TIMEOUT_MS = 5000
const GATEWAY_TOKEN_MS = 3_600_000

type Parts = {
  network: Network
  /** As it was written: what it leaves out is for a bound policy to say, or else `defaults`. */
  policy?: PolicyInput
  defaults?: PolicyInput
  ports: Ports
  ledger: Ledger<Journal>
  /** Nobody asked for the ledger and nothing can sign, so lab runs would only pile up in memory. */
  isScratch?: boolean
  /** It is opened for the owner's switches, which must neither wait for a node nor send anything. */
  skipsRecovery?: boolean
}

/** The token lives in this process alone, so it need not live long. */
function gatewayOf({ gatewayUrl: url }: Network, { fetch, clock, account }: Ports): Gateway | undefined {
  const signer = account && {
    address: account.address,
    sign: (message: string) => account.signMessage({ message }),
    lifeMs: GATEWAY_TOKEN_MS,
  }
  return url ? new Gateway({ url, fetch, signer, nowMs: () => clock.now() * 1000 }) : undefined
}

export async function openEngine({
  network: reachable,
  policy = {},
  defaults = {},
  ports,
  ledger,
  isScratch,
  skipsRecovery,
}: Parts): Promise<Engine> {
  const { clock } = ports
  const network = NetworkFacts.strip().parse(reachable)
  const own = ports.account && Address.parse(ports.account.address)
  const gateway = gatewayOf(reachable, ports)
  const answer = createAnswerer(ports, reachable, gateway)
  const recorder = new Recorder(ledger, clock, answer)
  const settings = new Settings(recorder, { network, wallet: own ?? zeroAddress, policy, defaults, canSign: !!own })
  const desk = new Desk(recorder, clock, await settings.given(await recorder.books()))
  const calls = new Set<Promise<unknown>>()
  let closing: Promise<void> | undefined

  async function unrecorded<Result>(asking: Asking<Result>, caller: Caller): Promise<Result> {
    // A block does not change, so the parts of one call that want the same from it share the node's answer.
    const known = new Map<string, unknown>()
    const reached = await advance(asking, undefined, async (question) => {
      if (!AT_A_BLOCK.includes(question.kind)) return (await answer(question, caller)).answer
      const key = JSON.stringify(question)
      if (!known.has(key)) known.set(key, (await answer(question, caller)).answer)
      return known.get(key)
    })
    return (reached as { result: Result }).result
  }

  /** The books of another wallet are not ours to know. */
  async function viewOf(wallet: Address | undefined): Promise<[Setting, View]> {
    const { state: journal, tip } = await ledger.current()
    const setting = await settings.given(journal.books)
    const now = clock.now()
    if (wallet && wallet !== own)
      return [
        { ...setting, wallet },
        { books: initialBooks, now, found: [] },
      ]
    return [
      setting,
      await viewAt({ store: ledger.store, journal, seq: tip.seq + 1, now }, sessionKeys(setting.session)),
    ]
  }

  async function submit(submission: Omit<Submission, 'books' | 'setting'>): Promise<[EventOf<'Finished'>, Occasion]> {
    const books = await recorder.books()
    const setting = await settings.given(books)
    const { finished, repeat } = await desk.submit({ books, setting, ...submission })
    return [finished, { repeat, ...setting }]
  }

  const callerOf = ({ timeoutMs = DEFAULT_TIMEOUT_MS, signal, approve }: CallOptions): Caller => ({
    deadlineMs: clock.elapsedMs() + timeoutMs,
    signal,
    approve,
  })

  async function perform(mode: Mode, intent: unknown, options: CallOptions, isOwner: boolean): Promise<unknown> {
    const { operation, input, requestId, wallet = own } = parseIntent(intent, mode, isOwner)
    const { signal, timeoutMs = DEFAULT_TIMEOUT_MS, agreed } = options
    const caller = callerOf(options)

    if (operation.kind === 'lab') {
      const deadline = { getMsToTimeout: () => caller.deadlineMs - clock.elapsedMs(), signal }
      const { result, record, code } = await currentDeadline.run(deadline, () =>
        operation.run(input, { provider: ports.provider, network, signal }),
      )
      const ran = { action: operation.action, input: input as JsonObject, record, result: findingsOf(result) }
      const decide = (): Draft[] => [{ type: 'Ran', planner: PLANNER_VERSION, ...ran }]
      if (operation.rerun && !isScratch) await recorder.append({ blobs: codeBlobs(code), decide })
      return { network: network.name, ...result }
    }
    if (operation.kind === 'read') {
      if (operation.needsWallet && !own) throw refusal('NO_ACCOUNT')
      const result = await ('query' in operation
        ? operation.query(input, archiveOf(ledger, { now: clock.now(), timeoutMs, signal }))
        : unrecorded(operation.plan(input, ...(await viewOf(own))), caller))
      return { network: network.name, ...result }
    }

    if (!wallet) throw refusal('NO_ACCOUNT')

    if (operation.kind === 'payment') {
      const order = operation.order(input, reachable)
      const purchase = new Purchase(await sellerOf(order, ports.fetch, operation.viaGateway && gateway), order)
      const { request } = purchase
      const buyer = { purchase, ...caller }
      if (mode === 'preview')
        return unrecorded(previewPayment(operation.action, request, ...(await viewOf(wallet))), buyer)
      const paid = await submit({ operation, input: request, requestId, agreed, caller: buyer })
      return { ...presentPayment(...paid), response: purchase.reply ?? null }
    }

    const request = operation.resolve(input, network)
    if (mode === 'preview') return unrecorded(previewTransaction(operation, request, ...(await viewOf(wallet))), caller)
    return presentTransaction(operation, ...(await submit({ operation, input: request, requestId, agreed, caller })))
  }

  async function resume(requestId: string, options: CallOptions): Promise<TransactionResult> {
    const started = await unfinished(requestId, network.chainId, await recorder.books(), ledger.store)
    const { action, input } = started
    // What is stuck needs a higher fee than its preview had. The other terms stand.
    const agreed = started.agreed && { ...started.agreed, maxGasFeeWei: undefined }
    const operation = findOperation(action) as TransactionOperation
    return presentTransaction(
      operation,
      ...(await submit({ operation, input, requestId, agreed, caller: callerOf(options) })),
    )
  }

  async function buy(seller: Seller<unknown>, options: z.output<typeof BuyOptions>): Promise<Bought<unknown>> {
    if (!own) throw refusal('NO_ACCOUNT')
    const { requestId, agreed, onAuthorized, unpaid } = options
    const purchase = new Purchase(seller, options, unpaid)
    const caller = { purchase, onAuthorized, ...callerOf(options) }
    const paid = await submit({ operation: pay, input: purchase.request, requestId, agreed, caller })
    return { result: presentPayment(...paid), reply: purchase.reply }
  }

  async function spending(): Promise<SpendingReport> {
    if (!own) throw refusal('NO_ACCOUNT')
    return spendingIn(...(await viewOf(own)))
  }

  async function whileOpen<Result>(act: () => Promise<Result>): Promise<Result> {
    if (closing) throw new TallystickError('ENGINE_CLOSED', 'This engine is closed.', { next: 'Create a new one.' })
    const call = act()
    calls.add(call)
    try {
      return await call
    } finally {
      calls.delete(call)
    }
  }

  /** Every call that takes options comes in through here, so that none can ignore one. */
  const entry =
    <Subject, Options>(schema: z.ZodType<Options>, act: (subject: Subject, options: Options) => Promise<unknown>) =>
    (subject: Subject, options: unknown = {}): Promise<never> =>
      whileOpen(() => act(subject, parse('The options', compiled(schema), options))) as Promise<never>

  const performing = (mode: Mode, isOwner = false) =>
    entry(CallOptions, (intent, options) => perform(mode, intent, options, isOwner))

  async function recover(): Promise<void> {
    if (own) await desk.recover({ deadlineMs: clock.elapsedMs() + RECOVERY_TIMEOUT_MS })
  }

  if (!skipsRecovery) await recover()
  return {
    network,
    get policy() {
      return settings.latest.policy
    },
    wallet: own,
    ledger: ledger.store,
    head: async () => (await ledger.current()).tip,
    read: performing('read'),
    preview: performing('preview'),
    run: performing('run'),
    buy: entry(BuyOptions, buy),
    spending: () => whileOpen(spending),
    recover: () => whileOpen(recover),
    owner: {
      ...createSwitches({ recorder, clock, network, settings, whileOpen }),
      preview: performing('preview', true),
      run: performing('run', true),
      resume: entry(ResumeOptions, resume),
    },
    close: () => (closing ??= Promise.allSettled(calls).then(() => ledger.store.close())),
  }
}

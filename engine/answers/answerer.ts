import { setTimeout as delay } from 'node:timers/promises'
import type { LocalAccount } from 'viem'
import { APPROVAL_SECONDS } from '../../planner/books.ts'
import { isRefusalCode, refusal } from '../../planner/refusals.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { Network } from '../../schemas/network.ts'
import type { Payment } from '../../schemas/pay.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { About, Answer, ApprovalRequest, Kind, Question } from '../../schemas/questions.ts'
import type { Ports } from '../ports.ts'
import { presentConsent } from '../present.ts'
import { currentDeadline, GRACE_MS } from '../rpc/deadline.ts'
import { confirm } from './confirm.ts'
import { createDomainVerifier } from './domainVerifier.ts'
import type { Gateway } from './gateway.ts'
import { createUnavailableError, Node } from './node.ts'
import type { Purchase } from './purchase.ts'
import { askService } from './service.ts'
import { askForAuthorization, askForTransaction } from './signer.ts'
import { askGas, callOnNode, simulateOnNode } from './tryOnNode.ts'

const SELECTOR_LENGTH = '0x12345678'.length

/** One call to the engine, as the ports need to know it. */
export type Caller = {
  /** On the clock's `elapsedMs` scale. */
  deadlineMs: number
  signal?: AbortSignal
  purchase?: Purchase
  /** Null is no answer, which leaves the request for the owner to find. */
  approve?(request: ApprovalRequest): boolean | null | Promise<boolean | null>
  /** Told of a payment once it is in the ledger, before it is sent. It must not throw. */
  onAuthorized?(payment: Payment): Promise<void>
}

/** `record` is what replay needs to arrive at `answer`, and `code` what that names by hash. */
export type Answered = { answer: unknown; record: unknown; code?: Record<Hex, Hex> }

export type Answerer = (question: Question, caller: Caller) => Promise<Answered>

type Handlers = {
  [K in Exclude<Kind, 'rehearse'>]: (about: About<K>, caller: Caller) => Answer<K> | Promise<Answer<K>>
}

/** Answers the core's questions from the ports. Whatever fails comes back as one of our own refusals. */
export function createAnswerer(ports: Ports, network: Network, gateway?: Gateway): Answerer {
  const { provider, fetch, clock } = ports
  const { chainId, hardfork, confirmations } = network
  const node = new Node(ports, network)
  const nodes = new Map([[chainId, node]])
  for (const chain of network.paymentChains ?? []) {
    const provider = ports.providers?.[chain.chainId]
    if (provider) nodes.set(chain.chainId, new Node({ ...ports, provider }, { ...network, ...chain }))
  }
  const nodeOf = (about: { chainId?: number }): Node => {
    const found = nodes.get(about.chainId ?? chainId)
    if (!found) throw refusal('UNAVAILABLE')
    return found
  }
  const msLeft = ({ deadlineMs }: Caller): number => deadlineMs - clock.elapsedMs()
  const presence = (caller: Caller): Answer<'caller'> =>
    caller.signal?.aborted ? 'gone' : msLeft(caller) > 0 ? 'waiting' : 'late'

  /** Only a plain yes in time is consent. */
  async function askApproval(consent: About<'approval'>, caller: Caller): Promise<Answer<'approval'>> {
    const { approve, signal } = caller
    if (!approve) return null
    const answered = new AbortController()
    const patienceMs = Math.max(0, Math.min(msLeft(caller), APPROVAL_SECONDS * 1000))
    const silence = delay(patienceMs, null, { signal: AbortSignal.any([answered.signal, signal ?? answered.signal]) })
    try {
      const said = await Promise.race([silence, (async () => approve(presentConsent(consent, network)))()])
      return said === null ? null : said === true
    } catch {
      return signal?.aborted ? null : false
    } finally {
      answered.abort()
    }
  }

  /** These run under the caller's deadline. The others may call the owner's code, which must not inherit it. */
  const nodeHandlers = {
    head: (about) => nodeOf(about).head(about),
    view: (about) => nodeOf(about).view(about),
    logBetween: (about) => nodeOf(about).logBetween(about),
    read: (about) => node.read(about),
    logs: (about) => node.logs(about),
    gas: (about) => askGas(node, about),
    simulateOnNode: (about) => simulateOnNode(node, about),
    callOnNode: (about) => callOnNode(node, about),
    confirm: (about) => confirm(about, { node, clock, confirmations }),
  } satisfies Partial<Handlers>

  const handlers: Handlers = {
    ...nodeHandlers,
    time: () => clock.now(),
    sleep: ({ ms }, caller) => clock.sleep(Math.max(0, Math.min(ms, msLeft(caller)))).then(() => null),
    entropy: () => ports.entropy(),
    caller: (_, caller) => presence(caller),
    noteLoans: (loans) => loans,
    verifyDomain: createDomainVerifier(nodes, clock),
    outsideHolds: (about) => ports.outsideHolds?.(about) ?? [],
    service: (about, caller) => askService(fetch, network, about, Math.max(0, msLeft(caller)) + GRACE_MS),
    seller: (about, caller) => (caller.purchase as Purchase).send(about, msLeft(caller), caller.signal),
    approval: askApproval,
    gatewayUrl: () => gateway?.url ?? null,
    async gateway({ method, path, signIn }) {
      if (signIn) await gateway?.ensureSignedIn()
      return (gateway as Gateway).ask(method, path)
    },
    signTransaction: (about) => askForTransaction(ports.account as LocalAccount, about),
    signAuthorization: (about) => askForAuthorization(ports.account as LocalAccount, about),
  }

  async function answerRehearsal(about: About<'rehearse'>): Promise<Answered> {
    const [{ runOnFork }, { rehearse }] = await Promise.all([
      import('../evm/fork/runOnFork.ts'),
      import('../rehearse.ts'),
    ])
    // Each rehearsal of a plan ends in the same call, whichever steps before it are mined by then.
    const last = about.steps.at(-1)
    const purpose = last && `${last.to} ${last.data.slice(0, SELECTOR_LENGTH)}`
    const fork = { provider, blockNumber: BigInt(about.head.number), chainId, hardfork, purpose }
    const { result, witness, code } = await runOnFork(fork, (machine) => rehearse(machine, about, network))
    return { answer: result, record: witness, code }
  }

  async function handle({ kind, about }: Question, caller: Caller): Promise<Answered> {
    try {
      if (kind === 'rehearse') return await answerRehearsal(about)
      const answer = await (handlers[kind] as (about: unknown, caller: Caller) => unknown)(about, caller)
      return { answer, record: answer }
    } catch (error) {
      throw error instanceof TallystickError && isRefusalCode(error.code) ? error : createUnavailableError(error)
    }
  }

  return (question, caller) =>
    question.kind === 'rehearse' || question.kind in nodeHandlers
      ? currentDeadline.run({ getMsToTimeout: () => msLeft(caller), signal: caller.signal }, handle, question, caller)
      : handle(question, caller)
}

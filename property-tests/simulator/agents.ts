import type { AnyCall, CallOptions, Engine } from '../../engine/Engine.ts'
import type { PayResult } from '../../schemas/pay.ts'
import type { PolicyInput } from '../../schemas/policy.ts'
import type { ActionResult, TransactionResult } from '../../schemas/results.ts'
import { BOUND_POLICY, isAbout, type Order, policyOf } from './requests.ts'
import type { Scene } from './scene.ts'
import { type Process, startProcess } from './startProcess.ts'
import { abortAfter, nowMs, sleep } from './time.ts'
import type { Switch } from './trial.ts'

type Result = ActionResult & Partial<Pick<TransactionResult, 'sent'> & Pick<PayResult, 'payment'>>

/** What one call told its caller. If its process died, nothing. */
export type Answer = {
  order: Order
  result?: Result
  thrown?: Error & { code?: string }
  /** The call returned before its timeout, and was not aborted. */
  isInTime?: boolean
}

type Agent = number | string

const SLOW_PERSON_MS = 40_000

/** After these, the caller cannot know whether the money has moved or will. */
const UNDECIDED = [
  'TX_PENDING',
  'OUTCOME_UNKNOWN',
  'TIMED_OUT',
  'LEASE_LOST',
  'IN_PROGRESS',
  'WALLET_BUSY',
  'LEDGER_UNAVAILABLE',
]

export const codeOf = ({ result, thrown }: Answer): string =>
  result ? (result.error?.code ?? result.status) : thrown ? (thrown.code ?? thrown.name) : 'crashed'

export const isUndecided = (answer: Answer): boolean => [...UNDECIDED, 'crashed'].includes(codeOf(answer))

/** Agents that share the wallet and its ledger, each in a process that is restarted when it dies. */
export class Agents {
  readonly answers: Answer[] = []
  readonly #scene: Scene
  readonly #processes = new Map<Agent, Process>()
  #starts = 0

  constructor(scene: Scene) {
    this.#scene = scene
  }

  /** Makes all of an order's calls. */
  async pursue(order: Order): Promise<void> {
    const calls: Promise<unknown>[] = []
    for (const { agent, afterMs, timeoutMs, abortMs, byResume } of order.calls) {
      if (!order.named) await Promise.all(calls)
      await sleep(afterMs)
      if (!this.mayRepeat(order)) break
      const signal = abortMs === undefined ? undefined : abortAfter(abortMs)
      calls.push(this.call(agent, order, { timeoutMs, signal, byResume: byResume && order.named && calls.length > 0 }))
    }
    await Promise.all(calls)
  }

  async call(
    agent: Agent,
    order: Order,
    { byResume, ...given }: CallOptions & { byResume?: boolean },
  ): Promise<Answer> {
    const { name, person, intent } = order
    const approve: CallOptions['approve'] = async ({ terms }) => {
      if (person === 'slow yes') await sleep(SLOW_PERSON_MS)
      if (person !== 'no') this.#scene.consents.push(terms)
      return person !== 'no'
    }
    const options = { ...given, approve: person && approve }
    const timeoutAtMs = nowMs() + (given.timeoutMs ?? Infinity)
    const process = this.#processOf(agent)
    const told = await process.engine
      .then(({ owner }) => (byResume ? owner.resume(name, options) : (owner.run as AnyCall)(intent, options)))
      .then(
        (result) => ({ result: result as Result }),
        (thrown) => ({ thrown }),
      )
    const isInTime = nowMs() < timeoutAtMs && !given.signal?.aborted
    const answer = process.hasCrashed() ? { order } : { order, isInTime, ...told }
    this.answers.push(answer)
    return answer
  }

  /** The owner's process meets the same faults as the others, so this may fail, with or without effect. */
  async turn(which: Switch, agent: Agent = 'owner'): Promise<void> {
    const { owner } = await this.#processOf(agent).engine
    if (which === 'bind') return owner.setPolicy(BOUND_POLICY)
    if (which === 'freeze' || which === 'unfreeze') return owner[which]()
    for (const request of (await owner.standing()).waiting) {
      if (which === 'approve') this.#scene.consents.push(request.terms)
      await owner[which](request)
    }
  }

  /**
   * Without an id, asking again after the result was handed over is a new request. The engine records the handover
   * just before it returns, and only an id covers a failure in that instant.
   */
  mayRepeat(order: Order): boolean {
    if (order.named) return true
    const { events } = this.#scene
    const ids = events.flatMap((event) => (event.type === 'Started' && isAbout(order, event.input) ? [event.id] : []))
    return !events.some((event) => {
      if (event.type === 'Delivered') return ids.includes(event.id)
      return event.type === 'Finished' && event.outcome.status === 'done' && ids.includes(event.id) && !event.open
    })
  }

  /** Opening an engine finishes what was already signed. */
  restart(agent: Agent, policy?: PolicyInput): Promise<Engine> {
    this.#processes.delete(agent)
    return this.#processOf(agent, policy).engine
  }

  #processOf(agent: Agent, policy = policyOf(this.#scene.trial)): Process {
    const running = this.#processes.get(agent)
    if (running && !running.hasCrashed()) return running
    const started = startProcess(this.#scene, `${agent} ${this.#starts++}`, policy)
    this.#processes.set(agent, started)
    started.engine.catch(() => this.#processes.get(agent) === started && this.#processes.delete(agent))
    return started
  }
}

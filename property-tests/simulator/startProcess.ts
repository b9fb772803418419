import { createEngine } from '../../adapters/createEngine.ts'
import type { Engine } from '../../engine/Engine.ts'
import type { Clock } from '../../engine/ports.ts'
import type { Provider } from '../../engine/provider.ts'
import { createHttpTransport } from '../../engine/rpc/transport.ts'
import type { FaultPorts } from '../../fixtures/faults/createFaults.ts'
import { Payment } from '../../fixtures/world/createFacilitator.ts'
import { sha256 } from '../../ledger/chain.ts'
import type { PolicyInput } from '../../schemas/policy.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { decodeHeader } from '../../schemas/x402.ts'
import { answerJsonRpc, type BatchLimit, refuseBatch } from '../mockProvider.ts'
import type { Scene } from './scene.ts'
import { account, SECRETS, trueTime } from './stage.ts'
import { nowMs, sleep } from './time.ts'

const RPC_URL = `http://node.localhost/${SECRETS['RPC credential']}`
/** Reads of one block's state. Their order cannot matter, and a rehearsal makes many, so they take no time. */
const STATE_READS = /^eth_get(?:StorageAt|Code|Proof|Balance|TransactionCount)$/

/** Each transaction takes a block and each block a second, so a busy chain's clock runs ahead. */
const CHAIN_LEAD_SECONDS = 60

export type Process = { engine: Promise<Engine>; hasCrashed(): boolean }

/** The real engine, on ports that are slow, faulty and watched. `name` seeds its latencies and entropy. */
export function startProcess(scene: Scene, name: string, policy: PolicyInput): Process {
  let draws = 0
  const entropy = (): Hex => sha256(`${scene.trial.schedule} ${name} ${draws++}`)
  const ports = scene.faults.wrap(distant(scene, entropy))
  const { clock, store } = ports
  const engine = createEngine({
    network: {
      ...scene.world.network,
      confirmations: scene.trial.confirmations,
      rpcUrl: RPC_URL,
      ratesApiKey: SECRETS['rates key'],
    },
    account,
    policy,
    entropy,
    ledger: store,
    provider: connectNode(scene, watchedNode(scene, ports.provider), clock),
    fetch: watchedFetch(scene, ports.fetch),
    clock: {
      ...clock,
      now() {
        const error = clock.now() - trueTime()
        scene.clockError.least = Math.min(scene.clockError.least, error)
        scene.clockError.most = Math.max(scene.clockError.most, error)
        return clock.now()
      },
    },
    outsideHolds: async () => [],
  })
  return { engine, hasCrashed: ports.hasCrashed }
}

function connectNode(scene: Scene, node: Provider, clock: Clock): Provider {
  const { batchLimit } = scene.trial
  if (!batchLimit) return node
  async function fetch(_url: string, init: RequestInit): Promise<Response> {
    const body = JSON.parse(String(init.body))
    const refusal = refuseBatch([body].flat(), batchLimit as BatchLimit)
    if (refusal) scene.count('batchLimit')
    return refusal ?? Promise.race([answerJsonRpc(node, body), rejectOnAbort(init.signal)])
  }
  return createHttpTransport(RPC_URL, fetch, clock)
}

const rejectOnAbort = (signal: RequestInit['signal']): Promise<never> =>
  new Promise((_, reject) => signal?.addEventListener('abort', reject))

/** Each call takes a while to arrive and a while to return, and other processes run meanwhile. */
function distant({ chain, fetch, ledger }: Scene, entropy: () => Hex): FaultPorts {
  function travel(usualMs: number): Promise<unknown> {
    const draw = Number(entropy().slice(0, 10))
    return sleep(draw % 16 === 0 ? (draw >>> 4) % (30 * usualMs) : (draw >>> 4) % usualMs)
  }
  async function roundTrip<Result>(usualMs: number, act: () => Result | Promise<Result>): Promise<Result> {
    await travel(usualMs)
    try {
      return await act()
    } finally {
      await travel(usualMs)
    }
  }
  return {
    provider: {
      request: (request) =>
        STATE_READS.test(request.method) ? chain.request(request) : roundTrip(40, () => chain.request(request)),
    },
    fetch: (input, init) => roundTrip(100, () => fetch(input, init)),
    store: { ...ledger, append: (rows) => roundTrip(10, () => ledger.append(rows)) },
    clock: { now: trueTime, elapsedMs: nowMs, sleep },
  }
}

function noteEscape(scene: Scene, signed: Hex, what: string): void {
  const isRecorded = scene.rows.some(({ body }) => body.includes(signed))
  scene.expect(isRecorded, 'P6', 'whatever is signed is in the ledger before it leaves the process', what)
}

function notePayment(scene: Scene, url: string, payment: Payment): void {
  const { signature, authorization } = payment.payload
  noteEscape(scene, signature, 'a payment')
  for (const [nonce, earlier] of scene.escaped.payments) {
    if (earlier.url !== url || nonce === authorization.nonce || scene.escaped.payments.has(authorization.nonce))
      continue
    const hasExpired = Number(earlier.payment.payload.authorization.validBefore) <= trueTime() + CHAIN_LEAD_SECONDS
    scene.expect(hasExpired, 'P5', 'a request never has two authorizations that can be spent', nonce)
  }
  scene.escaped.payments.set(authorization.nonce, { url, payment })
}

/** Like viem's, its errors quote the URL. */
const watchedNode = (scene: Scene, node: Provider): Provider => ({
  request(request) {
    const [first] = (request.params ?? []) as [Hex]
    if (/^eth_get(?:Code|Proof)$/.test(request.method)) scene.noteRehearsed(first)
    if (request.method === 'eth_sendRawTransaction' && !scene.escaped.transactions.has(first)) {
      scene.escaped.transactions.add(first)
      noteEscape(scene, first, 'a transaction')
    }
    return node.request(request).catch(({ message, code, data, status, headers }) => {
      throw Object.assign(new Error(`${message} URL: ${RPC_URL}`), { code, data, status, headers })
    })
  },
})

/** It gives up when its signal says so, and its failures quote the request. */
const watchedFetch =
  (scene: Scene, fetch: FaultPorts['fetch']) =>
  async (url: string, { signal, ...init }: RequestInit): Promise<Response> => {
    signal?.throwIfAborted()
    const headers = new Headers(init.headers)
    const payment = Payment.safeParse(decodeHeader(headers.get('payment-signature') ?? '')).data
    if (payment) notePayment(scene, url, payment)
    const quoted = `${url} ${headers.get('authorization')}`
    const reply = await Promise.race([fetch(url, init), rejectOnAbort(signal)]).catch(() => {
      throw new TypeError(`fetch failed: ${quoted}`)
    })
    // A seller's reply is the caller's to see, whatever it holds.
    return reply.status >= 429 && url.includes('rates') ? Response.json({ error: quoted }, reply) : reply
  }

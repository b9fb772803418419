import { parseGwei, parseTransaction, toHex } from 'viem'
import { hashOf } from '../../engine/localAccount.ts'
import type { Provider } from '../../engine/provider.ts'
import { chainTime } from '../../fixtures/world/calls.ts'
import { FACILITATOR } from '../../fixtures/world/World.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { trueTime, wallet } from './stage.ts'
import { sleep } from './time.ts'
import type { Mishap } from './trial.ts'

const USUAL_BASE_FEE = parseGwei('0.1')

type Waiting = { raw: Hex; maxFeePerGas: bigint; maxPriorityFeePerGas: bigint }
type OnChain = Extract<Mishap, { kind: 'fee-spike' | 'slow-inclusion' | 'reorg' }>
type Rpc = Parameters<Provider['request']>[0]

function reject(message: string): never {
  throw Object.assign(new Error(message), { code: -32000 })
}

/** The in-process chain made to behave like a public one: a block a second, a pool, a moving fee, and reorgs. */
export class LiveChain implements Provider {
  /** Transactions that the key's other holder got mined. */
  readonly foreign = new Set<unknown>()
  readonly #chain: Provider
  readonly #confirmations: number
  readonly #onFired: (kind: string) => void
  /** They begin with the wallet's next transaction, so that they meet it in flight. */
  #armed: OnChain[] = []
  #spike = { baseFee: 0n, until: 0 }
  #slowUntil = 0
  /** Those that are due. */
  readonly #reorgs: { nonceTaken: boolean }[] = []
  readonly #seen = new Set<Hex>()
  /** The wallet's, by nonce. */
  readonly #pool = new Map<number, Waiting>()
  /** The state before each recent block, and the request that made that block. */
  readonly #history: { height: number; snapshot: unknown; request: Rpc }[] = []
  #minedUpTo = trueTime()

  constructor(chain: Provider, confirmations: number, onFired: (kind: string) => void) {
    this.#chain = chain
    this.#confirmations = confirmations
    this.#onFired = onFired
  }

  arm(mishap: OnChain): void {
    if (mishap.kind !== 'reorg' || this.#confirmations > 1) this.#armed.push({ ...mishap })
  }

  /** No new mishap begins. With `atOnce`, those under way end too. */
  calm({ atOnce }: { atOnce: boolean }): void {
    this.#armed = []
    this.#slowUntil = 0
    if (atOnce) this.#spike.until = 0
  }

  async request(request: Rpc): Promise<unknown> {
    const { method, params } = request
    if (!method.startsWith('eth_send')) return this.#chain.request(request)
    const [sent] = params as [Hex | { from: Hex }]
    if (typeof sent === 'string') return this.#submit(sent)
    const answer = await this.#mine(request)
    if (sent.from === wallet) this.foreign.add(answer)
    if (sent.from === FACILITATOR) this.#begin('reorg')
    return answer
  }

  /** Brings the chain up to the present. */
  async tick(): Promise<void> {
    for (const { nonceTaken } of this.#reorgs.splice(0)) await this.#reorganize(nonceTaken)
    const now = trueTime()
    if (now === this.#minedUpTo) return
    this.#minedUpTo = now
    for (const [nonce, waiting] of [...this.#pool].sort(([a], [b]) => a - b)) {
      if (this.#mustWait(waiting)) continue
      this.#pool.delete(nonce)
      await this.#include(waiting.raw).catch(() => {})
    }
    const timestamp = await chainTime(this.#chain)
    // After a long silence only the last few blocks are mined, which is enough to make all before them final.
    for (let time = Math.max(timestamp, now - this.#confirmations - 1) + 1; time <= now; time++) {
      await this.#mine({ method: 'evm_mine', params: [toHex(time)] })
    }
  }

  #ask(method: string, ...params: unknown[]): Promise<unknown> {
    return this.#chain.request({ method, params })
  }

  get #baseFee(): bigint {
    return trueTime() < this.#spike.until ? this.#spike.baseFee : USUAL_BASE_FEE
  }

  #mustWait({ maxFeePerGas }: Waiting): boolean {
    return maxFeePerGas < this.#baseFee || trueTime() < this.#slowUntil
  }

  #begin(...kinds: OnChain['kind'][]): void {
    const due = this.#armed.filter((mishap) => kinds.includes(mishap.kind) && mishap.skip-- === 0)
    this.#armed = this.#armed.filter((mishap) => !due.includes(mishap))
    for (const mishap of due) {
      if (mishap.kind === 'reorg') {
        // The first timer makes it due, and the tick before the second carries it out while nothing else runs.
        sleep(mishap.afterMs).then(() => sleep(0, this.#reorgs.push(mishap)))
        continue
      }
      const until = trueTime() + mishap.seconds
      if (mishap.kind === 'slow-inclusion') this.#slowUntil = until
      else this.#spike = { baseFee: parseGwei(`${mishap.gwei}`), until }
      this.#onFired(mishap.kind)
    }
  }

  async #submit(raw: Hex): Promise<unknown> {
    if (!this.#seen.has(raw)) this.#begin('fee-spike', 'slow-inclusion')
    this.#seen.add(raw)
    const { nonce = 0, maxFeePerGas = 0n, maxPriorityFeePerGas = 0n } = parseTransaction(raw)
    const waiting = { raw, maxFeePerGas, maxPriorityFeePerGas }
    const rival = this.#pool.get(nonce)
    if (nonce < Number(await this.#ask('eth_getTransactionCount', wallet, 'latest'))) reject('nonce too low')
    if (rival?.raw === raw) reject('already known')
    // geth's rule: both fees a tenth higher.
    const outbids = (fee: Exclude<keyof Waiting, 'raw'>): boolean => !rival || waiting[fee] * 10n >= rival[fee] * 11n
    if (!outbids('maxFeePerGas') || !outbids('maxPriorityFeePerGas')) reject('replacement transaction underpriced')
    this.#pool.delete(nonce)
    if (this.#mustWait(waiting)) this.#pool.set(nonce, waiting)
    else await this.#include(raw)
    return hashOf(raw)
  }

  async #include(raw: Hex): Promise<void> {
    await this.#mine({ method: 'eth_sendRawTransaction', params: [raw] })
    this.#begin('reorg')
  }

  /** The chain takes requests in order, so nothing comes between these. */
  async #mine(request: Rpc): Promise<unknown> {
    const [height, snapshot, , answer] = await Promise.all([
      this.#ask('eth_blockNumber'),
      this.#confirmations > 1 && this.#ask('evm_snapshot'),
      this.#ask('anvil_setNextBlockBaseFeePerGas', toHex(this.#baseFee)),
      this.#chain.request(request),
    ])
    if (snapshot) this.#history.push({ height: Number(height), snapshot, request })
    return answer
  }

  /** A longer branch replaces every block that is not final. Only the foreign transactions in them come back. */
  async #reorganize(nonceTaken: boolean): Promise<void> {
    const head = Number(await this.#ask('eth_blockNumber'))
    const first = this.#history.findIndex(({ height }) => height > head - this.#confirmations)
    const undone = first < 0 ? [] : this.#history.splice(first)
    if (!undone[0]) return
    await this.#ask('evm_revert', undone[0].snapshot)
    const requests = undone.map(({ request }) => request)
    if (requests.some(({ method }) => method.startsWith('eth_send'))) this.#onFired('reorg')
    const foreign = requests.filter(({ params }) => Object(Object(params)[0]).from === wallet)
    if (nonceTaken) foreign.push({ method: 'eth_sendTransaction', params: [{ from: wallet, to: wallet }] })
    for (const request of foreign) await this.request(request).catch(() => {})
    while (Number(await this.#ask('eth_blockNumber')) <= head) await this.#mine({ method: 'evm_mine' })
  }
}

import { formatEther, parseTransaction } from 'viem'
import { runOnWitness } from '../../engine/evm/fork/runOnWitness.ts'
import { callDescriber } from '../../engine/lab/explain/callTree.ts'
import { Observer } from '../../engine/lab/explain/observer.ts'
import { rehearse } from '../../engine/rehearse.ts'
import type { EventOf, LedgerEvent } from '../../schemas/events.ts'
import type { Call } from '../../schemas/lab.ts'
import type { Address, Hex } from '../../schemas/primitives.ts'
import type { CallNode, CallTrees } from './model.ts'
import type { RunScene, Scene } from './Scene.ts'

/** More than a word of bytes can be a signature, or calldata that holds one. */
const LONG_BYTES = /^0x[0-9a-f]{65,}/i

const LONGEST_ARGUMENT = 200

/** Between two fields, so that no number is cut short. */
function shortened(text: string): string {
  const end = text.indexOf(', ', LONGEST_ARGUMENT)
  return end < 0 ? text : `${text.slice(0, end)}, …`
}

type Rehearsed = Required<RunScene> & Pick<EventOf<'Signed'>, 'raw' | 'rehearsed'>

/** Keeps the last so many that were set. */
function keep<Value>(map: Map<Hex, Value>, hash: Hex, value: Value, most: number): void {
  map.set(hash, value)
  if (map.size > most) map.delete(map.keys().next().value as Hex)
}

/** Runs rehearsals again, on the state that they recorded, for their call trees. */
export class Rehearsals {
  readonly #scene: Scene
  readonly #most: number
  readonly #newest = new Map<Hex, Rehearsed>()
  /** In flight, or mined otherwise than rehearsed: the ones that an owner will open, however old. */
  readonly #doubtful = new Map<Hex, Rehearsed>()

  constructor(scene: Scene, most: number) {
    this.#scene = scene
    this.#most = most
  }

  take(event: LedgerEvent, run: RunScene | undefined): void {
    if (event.type === 'Resolved' && event.resolution.asRehearsed) this.#doubtful.delete(event.txHash)
    if (event.type !== 'Signed' || event.rehearsed.by !== 'evm' || !run?.head || !run.witness) return
    const rehearsed = { ...run, head: run.head, witness: run.witness, raw: event.raw, rehearsed: event.rehearsed }
    for (const kept of [this.#newest, this.#doubtful]) keep(kept, event.txHash, rehearsed, this.#most)
  }

  async callTrees(onProgress?: (done: number, total: number) => void): Promise<CallTrees> {
    const wanted = [...new Map([...this.#doubtful, ...this.#newest])]
    const trees: CallTrees = {}
    for (const [index, [hash, rehearsed]] of wanted.entries()) {
      onProgress?.(index, wanted.length)
      trees[hash] = await this.#callTree(rehearsed).catch(() => null)
    }
    return trees
  }

  /** The signed step was the first of its last rehearsal, so it ran on the recorded state itself. */
  async #callTree({ network, head, witness, raw, rehearsed }: Rehearsed): Promise<CallNode[] | null> {
    const { chainId, hardfork } = network
    const { to, data = '0x', value } = parseTransaction(raw)
    const step = { to: to as Address, data, value: value?.toString(), timestamp: rehearsed.timestamp }
    const about = { wallet: this.#scene.wallet as Address, head, steps: [step], tokens: [], allowances: [] }
    const observer = new Observer()
    const code = (hash: Hex) => this.#scene.stored(hash) as Hex | undefined
    const again = await runOnWitness(
      { witness, code, chainId, hardfork, watch: (evm) => observer.watchCalls(evm) },
      (machine) => rehearse(machine, about, network),
    )
    // A tree of some other run would mislead.
    if (!('runs' in again) || again.runs[0]?.gasUsed !== rehearsed.gasUsed) return null
    const names = this.#scene.namesOn(chainId)
    // After the step come the rehearsal's own reads of balances.
    const calls = callDescriber()(observer.frames.filter(({ transaction }) => transaction === 0))
    return calls.map((call) => nodeOf(call, names))
  }
}

/** Raw input and output are left behind. */
function nodeOf(call: Call, names: Map<string, string>): CallNode {
  function written(value: unknown): string {
    if (Array.isArray(value)) return `[${value.map(written).join(', ')}]`
    if (typeof value === 'object' && value !== null) {
      const fields = Object.entries(value).map(([name, field]) => `${name}: ${written(field)}`)
      return `{ ${fields.join(', ')} }`
    }
    const text = `${value}`
    return LONG_BYTES.test(text) ? '(bytes)' : (names.get(text) ?? text.replace(/^(0x\w{4})\w{32,}(\w{4})$/, '$1…$2'))
  }
  const applied = ({ name, args }: { name: string; args: unknown[] }): string =>
    `${name}(${args.map(written).map(shortened).join(', ')})`
  const { depth, type, to, gasUsed, input, events = [], returned, revertReason, error } = call
  const isPrecompile = BigInt(to ?? 0) < 0x100n
  const selector = !isPrecompile && type !== 'CREATE' && input !== '0x' && input.slice(0, 10)
  const called = call.function ? applied(call.function) : selector
  return {
    depth,
    type,
    to: isPrecompile && to ? `precompile ${Number(to)}` : written(to ?? 'new contract'),
    text: [called, call.value !== '0' && `receives ${formatEther(BigInt(call.value))} ETH`].filter(Boolean).join(' '),
    gasUsed,
    events: events.map(({ event, topics }) => (event ? applied(event) : written(topics[0] ?? 'anonymous'))),
    returned: returned?.map(written).map(shortened).join(', '),
    error: revertReason ? applied(revertReason) : error,
  }
}

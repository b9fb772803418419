import type { Hex } from '../../schemas/primitives.ts'
import { wordToHex } from '../evm/bytes.ts'
import { askNode, decodeQuantity, ForkReadError } from '../evm/fork/askNode.ts'
import { RemoteState } from '../evm/fork/remoteState.ts'
import { speculate } from '../evm/fork/speculate.ts'
import { parseHex, toQuantity } from '../evm/fork/wire.ts'
import { withExecutor } from '../evm/fork/withExecutor.ts'
import type { Awaitable, Machine, StateSource } from '../evm/types.ts'
import type { Provider } from '../provider.ts'
import { createHttpTransport } from '../rpc/transport.ts'
import { address, invalid, object, optional, refuseOthers, uint64 } from './params.ts'
import { RpcCode, RpcError } from './rpcError.ts'
import type { Block, Rules } from './types.ts'

type Pinned = { blockNumber?: bigint | number }
export type ForkTarget = Provider | string | ({ provider: Provider } & Pinned) | ({ url: string } & Pinned)

/** Ends a run that has reached state which is not here yet. */
const NOT_FETCHED = new Error('The state is still on its way.')

/** Our words for what this chain, geth and Anvil say of a halt. A node's own are never repeated: they can hold its URL. */
const HALTS = {
  'gas required exceeds allowance': /gas required exceeds/,
  'execution halted: out of gas': /out ?of ?gas/i,
  'execution halted: invalid opcode': /invalid ?(FE)?opcode|OpcodeNotFound/i,
  'execution halted: invalid JUMP': /invalid ?jump/i,
  'execution halted: stack underflow': /stack ?underflow/i,
  'execution halted': /^(execution halted|EVM error|stack limit reached|return data out of bounds)/,
}

/** The node that a chain was forked from, and the block at which it was. */
export class Fork {
  readonly base: Block
  readonly source: StateSource
  readonly #remote: RemoteState
  #mayWait = true

  constructor(provider: Provider, base: Block) {
    const remote = new RemoteState(provider, base.context.number)
    const arrived = <Value>(value: Awaitable<Value>): Awaitable<Value> => {
      if (value instanceof Promise && !this.#mayWait) throw NOT_FETCHED
      return value
    }
    this.base = base
    this.#remote = remote
    this.source = {
      account: (address) => arrived(remote.account(address)),
      code: (address, codeHash) => remote.code(address, codeHash),
      slot: (address, key) => arrived(remote.slot(address, key)),
      blockHash: (number) => arrived(remote.blockHash(number)),
    }
  }

  /** On state that is here, a run costs nothing extra. At the first miss it stops, fetches in batches and starts over. */
  fetchingAhead(machine: Machine, { chainId, hardfork }: Rules): Machine {
    return withExecutor(machine, async (method, transaction, block) => {
      try {
        this.#mayWait = false
        return await machine[method](transaction, block)
      } catch (error) {
        if (error !== NOT_FETCHED) throw error
      } finally {
        this.#mayWait = true
      }
      const run = (scout: Machine) => scout[method](transaction, block)
      const startPass = (source: StateSource) => ({ source, run })
      await speculate({ remote: this.#remote, source: machine.state, chainId, hardfork, startPass })
      return run(machine)
    })
  }

  /** Passes on a question about the time before the fork. Of a failure, only a revert or a halt comes back. */
  async ask(method: string, params: unknown): Promise<unknown> {
    try {
      return await this.#remote.provider.request({ method, params })
    } catch (error) {
      const { code, data, message, details = message } = Object(error)
      if (code === RpcCode.reverted || details === 'execution reverted') {
        throw new RpcError(RpcCode.reverted, 'execution reverted', { data: parseHex(data) && data })
      }
      const [halt] = Object.entries(HALTS).find(([, pattern]) => pattern.test(details)) ?? []
      throw halt ? new RpcError(RpcCode.failed, halt) : new ForkReadError(method, error)
    }
  }

  /** A block, transaction or receipt, unless the node mined it after the fork. */
  async find(method: string, params: unknown): Promise<unknown> {
    const found = await this.ask(method, params)
    const { blockNumber, number } = Object(found)
    const height = optional(uint64, blockNumber ?? number, 'block number from the forked node')
    return height !== undefined && height <= this.base.context.number ? found : null
  }
}

export async function openFork(target: ForkTarget): Promise<{ fork: Fork; chainId: number }> {
  const { provider, blockNumber } = connect(target)
  const tag = blockNumber === undefined ? 'latest' : toQuantity(blockNumber)
  const [chainId, base] = await Promise.all([
    askNode(provider, 'eth_chainId', [], decodeQuantity),
    askNode(provider, 'eth_getBlockByNumber', [tag, false], (header) => (header === null ? null : decodeBlock(header))),
  ])
  if (!base) throw invalid('fork.blockNumber', `the node has no block ${blockNumber}`)
  return { fork: new Fork(provider, base), chainId: Number(chainId) }
}

function connect(target: ForkTarget): { provider: Provider; blockNumber?: bigint } {
  if (isProvider(target)) return { provider: target }
  const { provider, url, blockNumber, ...others } =
    typeof target === 'string' ? { url: target } : object(target, 'fork')
  refuseOthers(others, 'fork')
  const number = typeof blockNumber === 'bigint' ? toQuantity(blockNumber) : blockNumber
  const pinned = { blockNumber: optional(uint64, number, 'fork.blockNumber') }
  if (isProvider(provider) && url === undefined) return { provider, ...pinned }
  if (provider !== undefined || typeof url !== 'string' || !/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw invalid('fork', 'expected either a provider or an http or https URL')
  }
  return { provider: createHttpTransport(url), ...pinned }
}

const isProvider = (value: unknown): value is Provider => typeof Object(value).request === 'function'

function decodeBlock(reply: unknown): Block {
  const header = object(reply, 'header')
  const quantity = (name: string) => optional(decodeQuantity, header[name], name)
  const hash = (name: string): Hex => wordToHex(decodeQuantity(header[name]))
  return {
    context: {
      number: decodeQuantity(header.number),
      timestamp: decodeQuantity(header.timestamp),
      gasLimit: decodeQuantity(header.gasLimit),
      baseFee: quantity('baseFeePerGas') ?? 0n,
      coinbase: address(header.miner, 'miner'),
      prevRandao: quantity('difficulty') || (quantity('mixHash') ?? 0n),
      l1Number: quantity('l1BlockNumber'),
    },
    hash: hash('hash'),
    parentHash: hash('parentHash'),
    gasUsed: quantity('gasUsed') ?? 0n,
    transactions: [],
    endMark: undefined,
  }
}

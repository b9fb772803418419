import { decodeFunctionResult, encodeFunctionData, multicall3Abi, numberToHex, type RpcBlock, type RpcLog } from 'viem'
import { refusal } from '../../planner/refusals.ts'
import type { TallystickError } from '../../schemas/errors.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import { Bytes32, Hex } from '../../schemas/primitives.ts'
import type { About, Answer, Head, Log } from '../../schemas/questions.ts'
import type { Ports } from '../ports.ts'
import { findNodeFailure } from '../rpc/classifyError.ts'
import { getRemainingMs } from '../rpc/deadline.ts'
import { firstBlock } from './firstBlock.ts'
import { type Scan, scanLogs } from './scanLogs.ts'

const CALLS_PER_MULTICALL = 500
const LAG_TRIES = 20
const LAG_PAUSE_MS = 500
const CLOCK_SLACK_SECONDS = 7

type RpcHeader = RpcBlock<'latest'> & { l1BlockNumber?: Hex }

export const plainLog = ({ address, topics, data }: Log): Log => ({
  address: address.toLowerCase() as Hex,
  topics,
  data,
})

/** A library's error can quote the RPC URL, credentials and all, so only its class goes further. */
export function createUnavailableError(error: unknown): TallystickError {
  const failure = findNodeFailure(error)
  return refusal('UNAVAILABLE', failure && { failure })
}

/** Answers questions about the chain from a JSON-RPC node. */
export class Node {
  readonly #ports: Pick<Ports, 'provider' | 'clock'>
  readonly network: NetworkFacts
  #isChainChecked = false

  constructor(ports: Pick<Ports, 'provider' | 'clock'>, network: NetworkFacts) {
    this.#ports = ports
    this.network = network
  }

  rpc<Result>(method: string, ...params: unknown[]): Promise<Result> {
    return this.#ports.provider.request({ method, params }) as Promise<Result>
  }

  async checkChain(): Promise<void> {
    if (this.#isChainChecked) return
    const [expected, actual] = [this.network.chainId, Number(await this.rpc('eth_chainId'))]
    if (actual !== expected)
      throw Number.isSafeInteger(actual) ? refusal('CHAIN_MISMATCH', { expected, actual }) : refusal('UNAVAILABLE')
    this.#isChainChecked = true
  }

  async head({ after, final }: About<'head'>): Promise<Head> {
    const header = (tag: string): Promise<RpcHeader> => this.rpc('eth_getBlockByNumber', tag, false)
    let [block] = await Promise.all([header('latest'), this.checkChain()])
    // A lower block from a later time is no lag: the chain was started afresh, as a development chain can be.
    const isBehind = (): boolean =>
      after !== undefined &&
      Number(block.number) < after.block &&
      Number(block.timestamp) <= after.at + CLOCK_SLACK_SECONDS
    for (let tries = 1; isBehind(); tries++) {
      if (tries === LAG_TRIES || getRemainingMs() < LAG_PAUSE_MS) throw refusal('UNAVAILABLE', { failure: 'lagging' })
      await this.#ports.clock.sleep(LAG_PAUSE_MS)
      block = await header('latest')
    }
    const depth = final ? this.network.confirmations - 1 : 0
    if (depth > 0) block = await header(numberToHex(Math.max(0, Number(block.number) - depth)))
    const number = Number(BigInt(block.number))
    return {
      number,
      timestamp: Number(BigInt(block.timestamp)),
      gasLimit: String(BigInt(block.gasLimit)),
      baseFee: String(BigInt(block.baseFeePerGas ?? 0)),
      coinbase: block.miner.toLowerCase() as Hex,
      prevRandao: numberToHex(BigInt(block.mixHash ?? 0)),
      l1Number: block.l1BlockNumber ? Number(BigInt(block.l1BlockNumber)) : undefined,
    }
  }

  async read({ block, calls }: About<'read'>): Promise<Answer<'read'>> {
    const multicall = { abi: multicall3Abi, functionName: 'aggregate3' } as const
    const batches = Array.from({ length: Math.ceil(calls.length / CALLS_PER_MULTICALL) }, async (_, index) => {
      const batch = calls.slice(index * CALLS_PER_MULTICALL, (index + 1) * CALLS_PER_MULTICALL)
      const args = [batch.map(({ to, data }) => ({ target: to, allowFailure: true, callData: data }))] as const
      const call = { to: this.network.multicall3, data: encodeFunctionData({ ...multicall, args }) }
      const results = decodeFunctionResult({ ...multicall, data: await this.rpc('eth_call', call, numberToHex(block)) })
      if (results.length !== batch.length) throw refusal('UNAVAILABLE')
      return results.map(({ success, returnData }) => (success ? returnData : null))
    })
    return (await Promise.all(batches)).flat()
  }

  view({ block, call }: About<'view'>): Promise<Answer<'view'>> {
    return this.rpc('eth_call', call, numberToHex(block)).then(Hex.parse)
  }

  logs({ since, block, ...filter }: About<'logs'>): Promise<Answer<'logs'>> {
    return this.#scan(filter, { fromBlock: since.block, toBlock: block })
  }

  async logBetween(about: About<'logBetween'>): Promise<Answer<'logBetween'>> {
    const { address, topics, times, head } = about
    const [fromBlock, toBlock] = await Promise.all([this.#blockAt(times[0], head), this.#blockAt(times[1], head)])
    const [log = null] = await this.#scan({ address, topics }, { fromBlock, toBlock, minLogCount: 1 })
    return log
  }

  /** The first block from this time on, or else the head. The network's stated block time is only a first guess. */
  async #blockAt(time: number, head: About<'logBetween'>['head']): Promise<number> {
    if (time > head.timestamp) return head.number
    const isFromThen = async (number: number): Promise<boolean> =>
      Number((await this.rpc<RpcHeader>('eth_getBlockByNumber', numberToHex(number), false)).timestamp) >= time
    return firstBlock(isFromThen, head.number, Math.ceil(((head.timestamp - time) * 1000) / this.network.blockTimeMs))
  }

  #scan({ address, topics }: Pick<About<'logs'>, 'address' | 'topics'>, scan: Scan): Promise<Answer<'logs'>> {
    return scanLogs(async (from, to) => {
      const filter = { address, topics, fromBlock: numberToHex(from), toBlock: numberToHex(to) }
      const logs = await this.rpc<RpcLog[]>('eth_getLogs', filter)
      return logs.map((log) => ({ ...plainLog(log), transactionHash: Bytes32.parse(log.transactionHash) }))
    }, scan)
  }
}

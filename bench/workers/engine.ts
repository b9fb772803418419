import type { RpcBlock, RpcTransactionReceipt } from 'viem'
import { createChain } from '../../adapters/index.ts'
import { compilerStats } from '../../engine/evm/compiler/stats.ts'
import type { Provider } from '../../engine/provider.ts'
import { type Request, send as sendAndPoll } from '../../property-tests/solidity.ts'
import { openEdr } from '../peers/edr.ts'
import { type BatchingProvider, keepAliveClient, NO_REPLY } from '../peers/keepAlive.ts'
import type { Operation } from '../workloads.ts'

export type EngineSpec = { name: 'tallystick' } | { name: 'EDR'; path: string } | { name: 'Anvil'; url: string }

export type Round = {
  microsecondsEach: number
  /** The gas of every receipt and the output of every call, which all engines must agree on. */
  evidence: string
  framesRunCompiled: number
  instructionsInterpreted: number
}

let provider: Provider
let forgivenMs = 0
let anvil: BatchingProvider | undefined

const ask = (method: string, ...params: unknown[]): Promise<unknown> => provider.request({ method, params })

export async function open(spec: EngineSpec, gasLimit: bigint, setup: Request[]): Promise<void> {
  if (spec.name === 'Anvil') {
    anvil = keepAliveClient(spec.url)
    provider = anvil
    // The others move at least a second a block, and a Uniswap swap costs more in a new second.
    await ask('anvil_setBlockTimestampInterval', 1)
  } else provider = spec.name === 'EDR' ? await openEdr(spec.path, gasLimit) : await createChain({ gasLimit })
  for (const transaction of setup) await sendAndPoll(provider, transaction)
}

function gasOf(receipt: unknown): string {
  const { status, gasUsed } = receipt as RpcTransactionReceipt
  if (status !== '0x1') throw new Error('A transaction of the benchmark failed.')
  return gasUsed
}

/** Anvil gets its one-request method, since a request costs it the most. */
async function send(transaction: Request): Promise<string> {
  if (!anvil) return gasOf(await ask('eth_getTransactionReceipt', await ask('eth_sendTransaction', transaction)))
  const start = performance.now()
  try {
    return gasOf(await anvil.requestOrGiveUp({ method: 'eth_sendTransactionSync', params: [transaction] }))
  } catch (error) {
    if (error !== NO_REPLY) throw error
    // On a busy machine Anvil sometimes never answers, having mined the transaction or not. That time is forgiven.
    await ask('anvil_dropAllTransactions')
    const { transactions } = (await ask('eth_getBlockByNumber', 'latest', true)) as RpcBlock<'latest', true>
    const { data = '0x', value = '0x0' } = transaction
    const mined = transactions.find((candidate) => candidate.input === data && candidate.value === value)
    const receipt = mined && (await ask('eth_getTransactionReceipt', mined.hash))
    forgivenMs += performance.now() - start
    return receipt ? gasOf(receipt) : send(transaction)
  }
}

async function askEach(method: string, firstParams: unknown[]): Promise<unknown[]> {
  if (anvil) return anvil.batch(firstParams.map((first) => ({ method, params: [first] })))
  const replies: unknown[] = []
  for (const first of firstParams) replies.push(await ask(method, first))
  return replies
}

async function perform(operation: Operation): Promise<unknown> {
  if (operation.kind === 'send') return send(operation.transaction)
  if (operation.kind === 'call') return ask('eth_call', operation.transaction, 'latest')
  const { transactions } = operation
  if (operation.kind === 'trial') {
    const snapshot = await ask('evm_snapshot')
    const gas: string[] = []
    for (const transaction of transactions) gas.push(await send(transaction))
    await ask('evm_revert', snapshot)
    return gas
  }
  const first = Number(await ask('eth_getTransactionCount', transactions[0]?.from, 'latest'))
  const numbered = transactions.map((transaction, index) => ({
    ...transaction,
    nonce: `0x${(first + index).toString(16)}`,
  }))
  const hashes = await askEach('eth_sendTransaction', numbered)
  await ask('evm_mine')
  const receipts = anvil
    ? await ask('eth_getBlockReceipts', 'latest')
    : await askEach('eth_getTransactionReceipt', hashes)
  return (receipts as unknown[]).map(gasOf)
}

/** Rewinds the chain afterwards, because the peers slow down as theirs grows. */
async function tentatively<T>(work: () => Promise<T>): Promise<T> {
  const snapshot = await ask('evm_snapshot')
  const result = await work()
  await ask('evm_revert', snapshot)
  return result
}

export const round = (operations: Operation[]): Promise<Round> => tentatively(() => time(operations))

async function time(operations: Operation[]): Promise<Round> {
  await ask('evm_setAutomine', operations[0]?.kind !== 'block')
  const results: unknown[] = []
  forgivenMs = 0
  const before = compilerStats()
  const start = performance.now()
  for (const operation of operations) results.push(await perform(operation))
  const elapsedMs = performance.now() - start - forgivenMs
  const after = compilerStats()
  return {
    microsecondsEach: (1000 * elapsedMs) / operations.length,
    evidence: results.join(),
    framesRunCompiled: after.framesRunCompiled - before.framesRunCompiled,
    instructionsInterpreted: after.instructionsInterpreted - before.instructionsInterpreted,
  }
}

/** Runs rounds for a while, so that every engine is timed with its own code as hot as it gets. */
export async function warmUp(operations: Operation[], durationMs: number): Promise<void> {
  const end = performance.now() + durationMs
  do await round(operations)
  while (performance.now() < end)
}

/** What a call would use as a transaction, since `eth_call` does not say. */
export const gasOfCall = (transaction: Request): Promise<string> => tentatively(() => send(transaction))

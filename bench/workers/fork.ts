import { numberToHex, type RpcBlock, type RpcTransaction, type RpcTransactionReceipt } from 'viem'
import type { Provider } from '../../adapters/index.ts'
import { runOnFork } from '../../engine/evm/fork/runOnFork.ts'
import { rehearse } from '../../engine/rehearse.ts'
import { createHttpTransport } from '../../engine/rpc/transport.ts'
import type { Network } from '../../schemas/network.ts'
import type { About } from '../../schemas/questions.ts'
import { keepAliveClient } from '../peers/keepAlive.ts'
import { anvilStage, loanReadyToRoll } from '../stage.ts'

export type Run = { elapsedMs: number; gasUsed: number[] }

let roll: About<'rehearse'>
let network: Network

const blockAt = async (provider: Provider, tag: string) =>
  (await provider.request({ method: 'eth_getBlockByNumber', params: [tag, true] })) as RpcBlock<'latest'>

/** Leaves the node with a loan that is ready to roll. The steps are learnt by rolling it and taking that back. */
export async function prepare(url: string): Promise<void> {
  const provider = keepAliveClient(url)
  const stage = await anvilStage(provider)
  const loan = await loanReadyToRoll(stage)
  const head = await blockAt(provider, 'latest')
  const snapshot = await provider.request({ method: 'evm_snapshot' })
  await stage.engine.run({ action: 'roll', ...loan })
  const steps: About<'rehearse'>['steps'] = []
  for (let number = Number(head.number) + 1; number <= Number((await blockAt(provider, 'latest')).number); number++) {
    const { transactions, timestamp } = await blockAt(provider, numberToHex(number))
    for (const { to, input } of transactions as RpcTransaction[]) {
      if (to) steps.push({ to, data: input, timestamp: Number(timestamp) })
    }
  }
  await provider.request({ method: 'evm_revert', params: [snapshot] })

  network = stage.network
  const { usdg } = network.gage
  roll = {
    wallet: stage.wallet,
    head: {
      number: Number(head.number),
      timestamp: Number(head.timestamp),
      gasLimit: head.gasLimit,
      baseFee: head.baseFeePerGas ?? '0',
      coinbase: head.miner,
      prevRandao: head.mixHash,
    },
    steps,
    tokens: [usdg],
    allowances: steps.slice(-1).map(({ to }) => ({ token: usdg, spender: to })),
  }
}

/** The engine's own rehearsal, balance probes included. The provider is new, so no code is cached. */
export async function rehearseOn(url: string): Promise<Run & { accounts: number; slots: number }> {
  const { chainId, hardfork } = network
  const fork = { provider: createHttpTransport(url), blockNumber: BigInt(roll.head.number), chainId, hardfork }
  const start = performance.now()
  const { result, witness } = await runOnFork(fork, (machine) => rehearse(machine, roll, network))
  return {
    elapsedMs: performance.now() - start,
    gasUsed: 'runs' in result ? result.runs.filter((run) => run.succeeded).map((run) => Number(run.gasUsed)) : [],
    accounts: Object.keys(witness.accounts).length,
    slots: Object.values(witness.slots).flatMap(Object.keys).length,
  }
}

/** The same steps on an Anvil fork that has already started, with no probes. */
export async function sendOn(url: string): Promise<Run> {
  const provider = keepAliveClient(url)
  const ask = (method: string, ...params: unknown[]) => provider.request({ method, params })
  await ask('evm_setAutomine', false)
  const gasUsed: number[] = []
  const start = performance.now()
  for (const { to, data, timestamp } of roll.steps) {
    const hash = await ask('eth_sendTransaction', { from: roll.wallet, to, data, gas: numberToHex(10_000_000) })
    await ask('evm_mine', timestamp)
    const receipt = (await ask('eth_getTransactionReceipt', hash)) as RpcTransactionReceipt
    if (receipt.status !== '0x1') throw new Error('A step of the roll failed on Anvil.')
    gasUsed.push(Number(receipt.gasUsed))
  }
  return { elapsedMs: performance.now() - start, gasUsed }
}

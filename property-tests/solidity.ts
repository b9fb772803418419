/// <reference path="../fixtures/contracts/solc.d.ts" />
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Abi, RpcTransactionReceipt } from 'viem'
import { encodeDeployData } from 'viem'
import type { Provider } from '../engine/provider.ts'
import type { Hex } from '../schemas/primitives.ts'

export type Contract = { abi: Abi; bytecode: Hex }

export type Request = { from: Hex; to?: Hex; data?: Hex; value?: Hex; gas?: Hex }

type SolcOutput = {
  errors?: { severity: string; formattedMessage: string }[]
  contracts: { main: Record<string, { abi: Abi; evm: { bytecode: { object: string } } }> }
}

const { resolve } = createRequire(import.meta.url)

/** Compiles one file, which may import from npm packages, and gives a way to look its contracts up. */
export async function compileSolidity(source: string): Promise<(name: string) => Contract> {
  const { default: solc } = await import('solc')
  const input = {
    language: 'Solidity',
    sources: { main: { content: source } },
    settings: {
      evmVersion: 'cancun',
      optimizer: { enabled: true, runs: 200 },
      outputSelection: { main: { '*': ['abi', 'evm.bytecode.object'] } },
    },
  }
  const readImport = (path: string) => ({ contents: readFileSync(resolve(path), 'utf8') })
  const { errors = [], contracts }: SolcOutput = JSON.parse(solc.compile(JSON.stringify(input), { import: readImport }))
  const failures = errors.filter(({ severity }) => severity === 'error')
  if (failures.length > 0) throw new Error(failures.map(({ formattedMessage }) => formattedMessage).join('\n'))
  return (name) => {
    const contract = contracts.main[name]
    if (!contract) throw new Error(`The source has no contract ${name}.`)
    return { abi: contract.abi, bytecode: `0x${contract.evm.bytecode.object}` }
  }
}

/** Sends an unsigned transaction to a node that mines by itself, and throws unless it succeeds. */
export async function send(provider: Provider, request: Request): Promise<RpcTransactionReceipt> {
  const hash = await provider.request({ method: 'eth_sendTransaction', params: [request] })
  for (let attempt = 0; attempt < 2000; attempt++) {
    const reply = await provider.request({ method: 'eth_getTransactionReceipt', params: [hash] })
    const receipt = reply as RpcTransactionReceipt | null
    if (receipt?.status === '0x1') return receipt
    if (receipt) throw new Error(`The transaction to ${request.to ?? 'a new contract'} failed.`)
    await sleep(5)
  }
  throw new Error(`The transaction ${hash} was never mined.`)
}

export async function deploy(provider: Provider, from: Hex, contract: Contract, args: unknown[] = []): Promise<Hex> {
  const { contractAddress } = await send(provider, { from, data: encodeDeployData({ ...contract, args }) })
  return contractAddress as Hex
}

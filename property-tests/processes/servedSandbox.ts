import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { getRequestListener, type Http2Bindings, type HttpBindings } from '@hono/node-server'
import { type Abi, createPublicClient, custom } from 'viem'
import { privateKeyToAddress } from 'viem/accounts'
import { afterAll, onTestFinished } from 'vitest'
import { nodeAt } from '../../adapters/node.ts'
import { sha256 } from '../../ledger/chain.ts'
import { findToken } from '../../planner/tokens.ts'
import type { Network } from '../../schemas/network.ts'
import type { Address } from '../../schemas/primitives.ts'
import { CLI } from '../cli.ts'
import { WEEK } from '../rig.ts'

/** One request of a server to its node or its seller. `spends` marks a broadcast or a paid request. */
export type Exchange = { spends: boolean; body: string; pass(): Promise<Response>; hangUp(): Response }

export type Wallet = {
  address: Address
  folder: string
  ledger: string
  sellerUrl: string
  /** For `tallystick mcp`. */
  args: string[]
  env: Record<string, string>
  /** Stands between this wallet's servers and the sandbox. */
  relay(exchange: Exchange): Promise<Response>
}

export const passOn: Wallet['relay'] = ({ pass }) => pass()

export const loanOf = (usdg: number) => ({
  token: 'NVDA',
  collateral: '1 NVDA',
  principal: `${usdg} USDG`,
  cap: `${usdg + 0.5} USDG`,
  term: WEEK,
})

/** `tallystick sandbox` in a process of its own, for the whole test file. */
export async function servedSandbox() {
  const home = mkdtempSync(`${tmpdir()}/tallystick-`)
  const file = `${home}/network.json`
  const served = spawn(process.execPath, [CLI, 'sandbox', '--write', file], { stdio: ['ignore', 'pipe', 'inherit'] })
  afterAll(async () => {
    served.kill()
    await once(served, 'exit')
    rmSync(home, { recursive: true })
  })
  await once(served.stdout, 'data')
  const network: Network = JSON.parse(readFileSync(file, 'utf8'))
  const provider = nodeAt(network)
  const chain = createPublicClient({ transport: custom(provider) })
  let wallets = 0

  /** A new wallet with what the faucet gives, a ledger of its own, and a relay in front of the node and the seller. */
  async function newWallet(policy: { pay?: object } = {}): Promise<Wallet> {
    const key = sha256(`wallet ${++wallets}`)
    const address = privateKeyToAddress(key)
    const folder = mkdtempSync(`${home}/wallet-`)
    await fetch(`${network.faucetUrl}/claim/all`, { method: 'POST', body: JSON.stringify({ to: address }) })

    const relay = createServer(getRequestListener(answer, { overrideGlobalObjects: false })).listen(0, '127.0.0.1')
    onTestFinished(() => relay.close().closeAllConnections())
    await once(relay, 'listening')
    const host = `127.0.0.1:${(relay.address() as AddressInfo).port}`
    writeFileSync(`${folder}/policy.json`, JSON.stringify({ ...policy, pay: { hosts: [host], ...policy.pay } }))

    async function answer(request: Request, { incoming }: HttpBindings | Http2Bindings): Promise<Response> {
      const body = await request.text()
      const signature = request.headers.get('payment-signature')
      const headers = signature ? { 'payment-signature': signature } : undefined
      const init = { method: request.method, headers, body: body || undefined }
      const pass = () => fetch(network.rpcUrl + new URL(request.url).pathname, init)
      function hangUp(): Response {
        incoming.socket.destroy()
        return new Response()
      }
      return wallet.relay({ spends: signature !== null || body.includes('eth_sendRawTransaction'), body, pass, hangUp })
    }

    const wallet: Wallet = {
      address,
      folder,
      ledger: `${folder}/${address.toLowerCase()}.sqlite`,
      sellerUrl: `http://${host}/seller/prices`,
      args: ['--network', file, '--policy', `${folder}/policy.json`],
      env: {
        HOME: folder,
        GAGE_HOME: `${folder}/gage`,
        TALLYSTICK_HOME: folder,
        GAGE_PRIVATE_KEY: key,
        GAGE_RPC_URL: `http://${host}`,
      },
      relay: passOn,
    }
    return wallet
  }

  return {
    network,
    provider,
    async logsOf(abi: Abi, eventName: string, args: Record<string, unknown>, address?: Address) {
      const logs = await chain.getContractEvents({ abi, eventName, args, address, fromBlock: 0n })
      return logs.map((log) => ({ ...log.args, hash: log.transactionHash }))
    },
    tokenOf: (symbol: string) => findToken(network, symbol)?.token as Address,
    newWallet,
  }
}

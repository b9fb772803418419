import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { promisify } from 'node:util'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import type * as Library from '../adapters/index.ts'
import { serveSandbox } from '../adapters/serveSandbox.ts'
import { catalogue, findOperation, signs } from '../engine/catalogue.ts'
import type { AnyCall, Engine } from '../engine/Engine.ts'
import { localAccount } from '../engine/localAccount.ts'
import { SELLER_URL } from '../fixtures/world/createSeller.ts'
import { sha256 } from '../ledger/chain.ts'
import type { Door, Fields } from './everyAction.ts'

export const CLI = 'dist/cli.js'
const KEY = sha256('a throw-away key for the benchmark')
const POLICY = {
  borrow: { perDay: 'off' },
  deposit: { perDay: 'off' },
  pay: { perDay: 'off', perWeek: 'off' },
  tokens: { GLD: { perDay: 'off' } },
}

/** `fill` is the quickest way to the same wallet. `rewind` marks where it stands, and gives a way back there. */
export type OpenDoor = Door & {
  fill: Door['call']
  rewind?(): Promise<() => Promise<unknown>>
  close(): Promise<unknown>
}

export const built = (): Promise<typeof Library> => import(new URL('../dist/index.js', import.meta.url).href)
const isSigning = (action: string): boolean => catalogue.some((one) => one.action === action && signs(one))

const onEngine = ({ owner }: Engine): Pick<Door, 'call' | 'preview'> => ({
  call: (action, input) => (owner.run as AnyCall)({ ...input, action }),
  preview: (action, input) => (owner.preview as AnyCall)({ ...input, action }),
})

function saved(folder: string, name: string, value: unknown): string {
  writeFileSync(join(folder, name), JSON.stringify(value))
  return join(folder, name)
}

export async function library(): Promise<OpenDoor> {
  const { engine, keeper, sellerUrl, snapshot, revert, close } = await (await built()).createSandbox({ policy: POLICY })
  const rewind = () => snapshot().then((id) => () => revert(id))
  return {
    ...onEngine(engine),
    fill: onEngine(engine).call,
    keeper: (state) => keeper[state](),
    sellerUrl,
    rewind,
    close,
  }
}

export async function mcp(folder: string): Promise<OpenDoor> {
  const client = new Client({ name: 'bench', version: '1' })
  const args = [CLI, 'mcp', '--policy', saved(folder, 'policy.json', POLICY)]
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: {}, stderr: 'ignore' }))
  async function use(name: string, input: Fields = {}): Promise<Fields> {
    const { structuredContent, content } = await client.callTool({ name, arguments: input })
    if (!structuredContent) throw new Error(`${name} failed: ${JSON.stringify(content)}`)
    return structuredContent as Fields
  }
  const through = (rename: (tool: string) => string) => async (action: string, input?: Fields) => {
    const { tool = '', toolset } = findOperation(action) ?? {}
    return toolset === 'owner' ? undefined : use(rename(tool), input)
  }
  const call = through((tool) => tool)
  return {
    call,
    fill: call,
    preview: through((tool) => tool.replace('_', '_prepare_')),
    keeper: (state) => use('sandbox_keeper', { state }),
    sellerUrl: SELLER_URL,
    rewind: () =>
      use('sandbox_snapshot').then(
        ({ id }) =>
          () =>
            use('sandbox_revert', { id }),
      ),
    close: () => client.close(),
  }
}

/** As on a real network: a new process for each call, a SQLite ledger, and the node and services over HTTP. */
export async function commandLine(folder: string): Promise<OpenDoor> {
  const { network, sellerUrl, close } = await serveSandbox()
  const [ledger, account] = [join(folder, 'ledger.sqlite'), localAccount(KEY)]
  await fetch(`${network.faucetUrl}/claim/all`, { method: 'POST', body: JSON.stringify({ to: account.address }) })
  const policy = { ...POLICY, pay: { ...POLICY.pay, hosts: [new URL(sellerUrl).host] } }
  const engine = await (await built()).createEngine({ network, account, ledger, policy, outsideHolds: async () => [] })
  const flags = ['--network', saved(folder, 'network.json', network), '--policy', saved(folder, 'policy.json', policy)]
  const env = { GAGE_PRIVATE_KEY: KEY, GAGE_HOME: folder }
  const fill = onEngine(engine).call
  return {
    async call(action, input = {}) {
      const own = ['--input', saved(folder, 'input.json', input), '--json', ...(isSigning(action) ? ['--yes'] : [])]
      const args = [CLI, 'do', action, ...own, ...flags, '--ledger', ledger]
      return JSON.parse((await promisify(execFile)(process.execPath, args, { env, maxBuffer: 2 ** 26 })).stdout)
    },
    // `do` previews before it runs.
    preview: async () => {},
    async funded(loan) {
      while ((await fill('loan', loan))?.state !== 'ACTIVE') await delay(100)
    },
    fill,
    sellerUrl,
    close: () => engine.close().then(close),
  }
}

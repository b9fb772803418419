import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { numberToHex } from 'viem'
import { onTestFinished } from 'vitest'
import { createEngine, type EngineOptions } from '../adapters/createEngine.ts'
import type { Engine } from '../engine/Engine.ts'
import type { Provider } from '../engine/provider.ts'
import type { Sandbox } from '../fixtures/createSandbox.ts'
import { send, view } from '../fixtures/world/calls.ts'
import { OPERATOR } from '../fixtures/world/World.ts'
import { EMPTY, entriesAfter, link } from '../ledger/chain.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import type { Store } from '../ledger/store.ts'
import { erc20At } from '../planner/steps.ts'
import type { EventOf, LedgerEvent } from '../schemas/events.ts'
import type { Address } from '../schemas/primitives.ts'
import type { Call } from '../schemas/questions.ts'

// What the engine's tests share.

export const WEEK = 604_800

export const aLoan = {
  action: 'borrow',
  token: 'NVDA',
  collateral: '1 NVDA',
  principal: '100 USDG',
  cap: '101 USDG',
  term: WEEK,
} as const

export function scratchFile(name: string): string {
  const folder = mkdtempSync(join(tmpdir(), 'tallystick-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return join(folder, name)
}

export function savedFile(name: string, content: string | Uint8Array): string {
  const file = scratchFile(name)
  writeFileSync(file, content)
  return file
}

/** Another process with the sandbox's key. It has a ledger of its own unless it is given one to share. */
export const engineOn = (
  { network, account, provider, fetch, clock }: Sandbox,
  options: Partial<EngineOptions> = {},
): Promise<Engine> =>
  createEngine({
    network,
    account,
    provider,
    fetch,
    clock,
    ledger: memoryStore(),
    outsideHolds: async () => [],
    ...options,
  })

const LOAN_COUNT_SLOT = '0xc'

/** As if others had taken a million loans since the wallet's, so that only its own history can find those. */
export const buryLoans = ({ provider, world }: Sandbox): Promise<unknown> =>
  provider.request({
    method: 'anvil_setStorageAt',
    params: [world.generations[0]?.core, LOAN_COUNT_SLOT, numberToHex(1_000_000, { size: 32 })],
  })

type Request = Parameters<Provider['request']>[0]

/** A node that behaves otherwise for some methods. `pass` asks the real one. */
export const intercept = (
  provider: Provider,
  methods: Record<string, (params: never, pass: () => Promise<unknown>) => unknown>,
): Provider => ({
  request: async (request: Request) => {
    const pass = (): Promise<unknown> => provider.request(request)
    return methods[request.method] ? methods[request.method]?.(request.params as never, pass) : pass()
  },
})

export async function eventsOf(store: Store): Promise<LedgerEvent[]> {
  const events: LedgerEvent[] = []
  for await (const { event } of entriesAfter(store, EMPTY)) events.push(event)
  return events
}

export const eventsOfType = async <Type extends LedgerEvent['type']>(
  store: Store,
  type: Type,
): Promise<EventOf<Type>[]> => (await eventsOf(store)).filter((event): event is EventOf<Type> => event.type === type)

/** A ledger of these events with a sound hash chain, as someone who can rewrite the whole file would leave it. */
export function forge(events: LedgerEvent[]): Store {
  const store = memoryStore()
  let tip = EMPTY
  for (const event of events) {
    const row = link(event, tip, event.at)
    store.append([row])
    tip = row
  }
  return store
}

type OnChain = { provider: Provider }

export const balanceOf = ({ provider }: OnChain, token: Address, owner: Address): Promise<bigint> =>
  view(provider, erc20At(token).balanceOf(owner))

export const nonceOf = async ({ provider, wallet }: OnChain & { wallet: Address }): Promise<number> =>
  Number(await provider.request({ method: 'eth_getTransactionCount', params: [wallet, 'latest'] }))

/** Sends a call to one of the stand-ins' open setters. */
export const poke = ({ provider }: OnChain, call: Call): Promise<unknown> => send(provider, OPERATOR, call)

/** A store whose process dies at its nth append, and never writes again. */
export function crashing(store: Store, nth: number, when: 'before' | 'after'): Store {
  let appends = 0
  return {
    ...store,
    async append(rows) {
      if (++appends < nth) return store.append(rows)
      if (appends === nth && when === 'after') await store.append(rows)
      throw new Error('crash')
    },
  }
}

import type { Hex } from '../../../schemas/primitives.ts'
import { toHex } from '../bytes.ts'
import type { Awaitable, BlockContext, Transaction } from '../types.ts'
import { askIfOffered } from './askNode.ts'
import type { RemoteState } from './remoteState.ts'
import { toQuantity } from './wire.ts'

const MAX_HINTED_READS = 4096
const ADDRESS = /^0x[0-9a-f]{40}$/i
const SLOT = /^0x[0-9a-f]{1,64}$/i

/** What earlier steps wrote, in the form of `eth_call`'s third parameter. */
export type StorageOverrides = Record<Hex, { stateDiff: Record<Hex, Hex> }>

/** Accounts, each with slots of its own, just as a node named them. */
export type Hint = [address: unknown, slots: unknown][]

/** A transaction without its fees or nonce, which would only give the node reasons to refuse it. */
export type Question = { request: object; time: Hex; overrides: StorageOverrides | undefined }

export function questionAbout(
  { from, to, data, value, gas }: Transaction,
  block: BlockContext,
  overrides: StorageOverrides | undefined,
): Question {
  const request = { from, to, data: toHex(data), value: toQuantity(value), gas: toQuantity(gas) }
  return { request, time: toQuantity(block.timestamp), overrides }
}

/**
 * Asks what a transaction would read. Nodes offer an access list, a prestate trace, both or neither, and differ in
 * which of them takes overrides or survives a revert, so both are asked at once.
 */
export async function askForHint(remote: RemoteState, { request, time, overrides }: Question): Promise<Hint> {
  const { provider, blockTag } = remote
  const tracing = {
    tracer: 'prestateTracer',
    tracerConfig: { disableCode: true },
    stateOverrides: overrides,
    blockOverrides: { time },
  }
  const [listed, traced] = await Promise.all([
    askIfOffered(provider, 'eth_createAccessList', overrides ? [request, blockTag, overrides] : [request, blockTag]),
    askIfOffered(provider, 'debug_traceCall', [request, blockTag, tracing]),
  ])
  const { accessList } = Object(listed)
  const fromList: Hint = Array.isArray(accessList) ? accessList.map((item) => [item?.address, item?.storageKeys]) : []
  const fromTrace: Hint = Object.entries(Object(traced)).map(([address, account]) => [
    address,
    Object.keys(Object(Object(account).storage)),
  ])
  return [...fromList, ...fromTrace]
}

/** Takes only the names from a hint. A trace has values too, but the overrides and the node's own set-up alter them. */
export function fetchHinted(remote: RemoteState, hint: Hint): Awaitable<unknown>[] {
  const reads: Awaitable<unknown>[] = []
  for (const [named, slots] of hint) {
    if (!ADDRESS.test(String(named)) || reads.length >= MAX_HINTED_READS) continue
    const address = String(named).toLowerCase() as Hex
    reads.push(remote.account(address))
    for (const slot of Array.isArray(slots) ? slots.slice(0, MAX_HINTED_READS - reads.length) : []) {
      if (SLOT.test(String(slot))) reads.push(remote.slot(address, BigInt(slot)))
    }
  }
  return reads
}

import { getAddress, toEventSelector, zeroAddress } from 'viem'
import type { Approval, Changes } from '../schemas/plan.ts'
import type { Address, Hex } from '../schemas/primitives.ts'
import type { Log } from '../schemas/questions.ts'
import { larger, totalByToken } from './amount.ts'

export const TRANSFER = toEventSelector('Transfer(address,address,uint256)')
const APPROVAL = toEventSelector('Approval(address,address,uint256)')
const APPROVAL_FOR_ALL = toEventSelector('ApprovalForAll(address,address,bool)')

/** What one step did to the wallet. */
export type Effects = {
  changes: Changes
  /** Gross: money that comes in does not offset money that goes out. */
  outflows: Record<Address, string>
  tokenIds: { token: Address; tokenId: string }[]
  approvals: Approval[]
}

export const topicOf = (address: Address): Hex => `0x${address.slice(2).toLowerCase().padStart(64, '0')}`

const addressIn = (topic: Hex): Address => getAddress(`0x${topic.slice(-40)}`)

/**
 * Reads effects from logs, and corrects them by `measured` balance changes where there are any, since a token can
 * move money without saying so. ERC-20 and ERC-721 share their events' names and differ in the number of topics.
 */
export function effectsOf(wallet: Address, logs: Log[], measured: Changes = {}): Effects {
  const own = topicOf(wallet)
  const [received, sent]: [Changes[], Changes[]] = [[], []]
  const effects: Effects = { changes: {}, outflows: {}, tokenIds: [], approvals: [] }

  for (const { address, topics, data } of logs) {
    const [event, from, to, id] = topics
    if (to === undefined || (from !== own && to !== own)) continue
    const token = getAddress(address)
    const amount = String(BigInt(data.slice(0, 66).padEnd(3, '0')))
    const tokenId = id && String(BigInt(id))
    if (event === TRANSFER && tokenId === undefined) {
      if (to === own) received.push({ [token]: amount })
      if (from === own) sent.push({ [token]: amount })
    }
    if (from !== own) continue
    const spender = addressIn(to)
    if (event === TRANSFER && tokenId !== undefined) effects.tokenIds.push({ token, tokenId })
    if (event === APPROVAL && BigInt(to) !== 0n) {
      effects.approvals.push(tokenId === undefined ? { token, spender, amount } : { token, spender, tokenId })
    }
    if (event === APPROVAL_FOR_ALL && amount !== '0') effects.approvals.push({ token, spender, all: true })
  }

  const [cameIn, wentOut] = [totalByToken(received), totalByToken(sent)]
  for (const token of Object.keys({ ...cameIn, ...wentOut, ...measured }) as Address[]) {
    const [gain, loss] = [BigInt(cameIn[token] ?? 0), BigInt(wentOut[token] ?? 0)]
    const change = BigInt(measured[token] ?? gain - loss)
    const outflow = larger(loss, -change)
    if (change !== 0n) effects.changes[token] = String(change)
    if (outflow !== 0n) effects.outflows[token] = String(outflow)
  }
  return effects
}

export const sameChanges = (a: Changes, b: Changes): boolean =>
  Object.keys({ ...a, ...b }).every((token) => a[token as Address] === b[token as Address])

/** ETH moves without a log. */
export const ethSent = (wei: bigint | string = 0n): Changes => (BigInt(wei) ? { [zeroAddress]: `-${wei}` } : {})

import { erc20Abi, getAbiItem, parseEventLogs, type RpcLog, type RpcTransactionReceipt, toHex } from 'viem'
import { hashOf } from '../../engine/localAccount.ts'
import type { Provider } from '../../engine/provider.ts'
import { view } from '../../fixtures/world/calls.ts'
import { coreAbi, vaultAbi } from '../../planner/gage/abi.ts'
import { coreAt } from '../../planner/gage/market.ts'
import { erc20At } from '../../planner/steps.ts'
import { eip3009Abi } from '../../planner/tokenAbi.ts'
import type { Address, Hex } from '../../schemas/primitives.ts'
import type { Scene } from './scene.ts'
import { wallet } from './stage.ts'

/** Money that moved, as the chain's own logs tell it. `mark` is the amount of the order that asked for it. */
export type Movement = {
  kind: 'borrow' | 'pledge' | 'deposit' | 'redeem' | 'pay' | 'withdraw'
  amount: bigint
  mark: bigint
  at: number
  /** The transaction's hash, or the authorization's nonce. */
  signed: Hex
}

export type OnChain = {
  movements: Movement[]
  /** Every new loan of the wallet's, rolls too. */
  loans: { principal: bigint; cap: bigint }[]
  /** Just after each new loan. */
  exposures: Exposure[]
  usedAuthorizations: Set<Hex>
  /** Of each transaction that left a process and was mined. */
  receipts: Map<Hex, RpcTransactionReceipt>
  holdings: Holdings
}

type Exposure = { totalDebt: bigint; atRisk: bigint }

export const LoanState = { funding: 1, active: 2, repaid: 3 }

export type Holdings = { nonce: number; balances: Map<Address, bigint> }

const abi = [
  getAbiItem({ abi: erc20Abi, name: 'Transfer' }),
  getAbiItem({ abi: coreAbi, name: 'Listed' }),
  getAbiItem({ abi: vaultAbi, name: 'Deposited' }),
  getAbiItem({ abi: vaultAbi, name: 'Withdrawn' }),
  getAbiItem({ abi: eip3009Abi, name: 'AuthorizationUsed' }),
]

const ask = <Result>(chain: Provider, method: string, ...params: unknown[]): Promise<Result> =>
  chain.request({ method, params }) as Promise<Result>

export async function readHoldings({ chain, world }: Scene): Promise<Holdings> {
  const balances = new Map<Address, bigint>()
  for (const token of [world.tokens.USDG, world.tokens.NVDA, world.generations[0].vault]) {
    balances.set(token, await view(chain, erc20At(token).balanceOf(wallet)))
  }
  return { balances, nonce: Number(await ask(chain, 'eth_getTransactionCount', wallet, 'latest')) }
}

/** What really happened. It reads the chain and what was seen on the wire, and never the ledger. */
export async function readChain(scene: Scene): Promise<OnChain> {
  const { chain, world, escaped } = scene
  const [{ core, vault, rolloverRouter }] = world.generations
  const receipts: OnChain['receipts'] = new Map()
  for (const raw of escaped.transactions) {
    const receipt = await ask<RpcTransactionReceipt | null>(chain, 'eth_getTransactionReceipt', hashOf(raw))
    if (receipt) receipts.set(receipt.transactionHash, receipt)
  }

  const holdings = await readHoldings(scene)
  const found: OnChain = { receipts, holdings, movements: [], loans: [], exposures: [], usedAuthorizations: new Set() }
  const filter = { address: [core, vault, world.tokens.USDG], fromBlock: toHex(scene.firstBlock) }
  for (const log of parseEventLogs({ abi, logs: await ask<RpcLog[]>(chain, 'eth_getLogs', filter) })) {
    const at = Number((await ask<{ timestamp: Hex }>(chain, 'eth_getBlockByHash', log.blockHash, false)).timestamp)
    const note = (kind: Movement['kind'], amount: bigint, mark = amount, signed = log.transactionHash): unknown =>
      found.movements.push({ kind, amount, mark, at, signed })

    if (log.eventName === 'Deposited') note('deposit', log.args.assets)
    if (log.eventName === 'Withdrawn') note('redeem', log.args.shares)
    if (log.eventName === 'Transfer' && log.args.from === wallet) note('withdraw', log.args.value, BigInt(log.args.to))
    if (log.eventName === 'Listed') {
      found.loans.push(log.args)
      if (receipts.get(log.transactionHash)?.to === rolloverRouter.toLowerCase()) continue
      note('borrow', log.args.principal)
      note('pledge', log.args.collateral.amountOrTokenId)
      found.exposures.push(await exposureAt(scene, log.args.id, toHex(BigInt(log.blockNumber)), at))
    }
    if (log.eventName === 'AuthorizationUsed') {
      const { nonce } = log.args
      const { url = '', payment } = escaped.payments.get(nonce) ?? {}
      found.usedAuthorizations.add(nonce)
      note('pay', BigInt(payment?.payload.authorization.value ?? 0), BigInt(new URL(url).pathname.slice(1)), nonce)
    }
  }
  return found
}

/** Every loan on this core is the wallet's. */
async function exposureAt({ chain, world }: Scene, lastId: bigint, block: Hex, time: number): Promise<Exposure> {
  const exposure = { totalDebt: 0n, atRisk: 0n }
  for (let id = 1n; id <= lastId; id++) {
    const { to, data, decode } = coreAt(world.generations[0].core).getLoan(id)
    const loan = decode(await ask(chain, 'eth_call', { to, data }, block))
    const end = { [LoanState.funding]: loan.fundingDeadline, [LoanState.active]: loan.fundedAt + loan.term }[loan.state]
    if (time >= (end ?? 0)) continue
    exposure.totalDebt += loan.principal
    exposure.atRisk += loan.collateral
  }
  return exposure
}

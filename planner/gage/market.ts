import type { Generation, NetworkFacts } from '../../schemas/network.ts'
import type { Address } from '../../schemas/primitives.ts'
import type { TokenRef } from '../../schemas/results.ts'
import { divideUp, money } from '../amount.ts'
import { contract, type TypedCall } from '../contract.ts'
import type { Setting } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { findToken } from '../tokens.ts'
import { accountAbi, coreAbi, privateRouterAbi, registryAbi, rewardsAbi, rolloverAbi } from './abi.ts'
import { BPS, originationFee, type Price } from './loanMath.ts'

export const coreAt = contract(coreAbi)
export const registryAt = contract(registryAbi)
export const accountAt = contract(accountAbi)
export const rewardsAt = contract(rewardsAbi)
export const rolloverAt = contract(rolloverAbi)
export const privateRouterAt = contract(privateRouterAbi)

/** The contracts that take new loans in this asset. */
export function lenderOf(network: NetworkFacts, lendAsset: string = network.gage.usdg): Generation {
  const asset = findToken(network, lendAsset)?.token
  const generation = network.gage.generations.find((candidate) => candidate.asset === asset && !candidate.retired)
  if (!generation) throw refusal('UNKNOWN_LEND_ASSET', { token: lendAsset })
  return generation
}

export function generationOf(network: NetworkFacts, engine: Address | undefined): Generation {
  if (engine === undefined) return lenderOf(network)
  const generation = network.gage.generations.find(({ core }) => core === engine)
  if (!generation) throw refusal('UNKNOWN_ENGINE', { engine })
  return generation
}

export function pledgeOf(network: NetworkFacts, name: string): TokenRef {
  const token = findToken(network, name)
  if (!token) throw refusal('UNSUPPORTED_COLLATERAL', { token: name })
  return token
}

/** Reads that refuse, as they are decoded, if the core is not the one that the network's data describes. */
export function identityChecks({ core, asset, registry, rewards }: Generation): Record<`is${string}`, TypedCall<void>> {
  const expect = (call: TypedCall<Address>, expected: Address): TypedCall<void> => ({
    ...call,
    decode(output) {
      if (call.decode(output) !== expected) throw refusal('ASSET_CHANGED', { engine: core })
    },
  })
  const { USDG, REGISTRY, REWARDS } = coreAt(core)
  return {
    isAsset: expect(USDG(), asset),
    isRegistry: expect(REGISTRY(), registry),
    isRewards: expect(REWARDS(), rewards),
  }
}

/** A registry may allow terms that no vault funds. */
export const offeredTerms = ({ gage }: NetworkFacts, registered: readonly number[]): number[] =>
  registered.filter((term) => gage.offeredTerms?.includes(term) ?? true)

export const offersRolls = ({ gage }: NetworkFacts): boolean =>
  gage.generations.some((set) => set.rolloverRouter && !set.retired)

type RollTarget = { generation: Generation; token: Address }

/** Undefined if no loan of this generation with this collateral `token` can be rolled. */
export const findRolloverRouter = ({ generation, token }: RollTarget): Address | undefined =>
  generation.retired || token === generation.asset ? undefined : generation.rolloverRouter

export function routerFor(loan: RollTarget): Address {
  const router = findRolloverRouter(loan)
  if (!router) throw refusal('ROLLOVER_CLOSED')
  return router
}

export function checkTerm(network: NetworkFacts, registered: readonly number[], term: number): void {
  const allowed = offeredTerms(network, registered)
  if (!allowed.includes(term)) throw refusal('TERM_NOT_ALLOWED', { allowed })
}

export function checkPledge(config: { allowed: boolean; minAmount: bigint }, token: TokenRef, amount: bigint): void {
  if (!config.allowed) throw refusal('UNSUPPORTED_COLLATERAL', { token: token.symbol })
  if (amount < config.minAmount) throw refusal('COLLATERAL_BELOW_MINIMUM', { minimum: money(config.minAmount, token) })
}

export function checkPledgeFits({ maxDealRaw }: { maxDealRaw: bigint }, token: TokenRef, amount: bigint): void {
  if (maxDealRaw !== 0n && amount > maxDealRaw) {
    throw refusal('COLLATERAL_ABOVE_MAXIMUM', { maximum: money(maxDealRaw, token) })
  }
}

export function checkBalance(held: bigint, needed: bigint, token: TokenRef): void {
  if (held < needed) throw refusal('INSUFFICIENT_BALANCE', { needed: money(needed, token), held: money(held, token) })
}

/** Nothing on chain bounds a loan's cost, so a lying quote or a slip of the agent's could cost any amount. */
export function checkCost({ policy }: Setting, { principal, cap }: Price, feeBps: number): void {
  const costBps = Number(divideUp((cap - principal + originationFee(principal, feeBps)) * BPS, principal))
  const { maxCostBps } = policy.borrow
  if (costBps > maxCostBps) throw refusal('COST_TOO_HIGH', { costBps, maxCostBps })
}

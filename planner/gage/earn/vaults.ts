import { getAbiItem, parseAbi, toEventSelector } from 'viem'
import type { Gap } from '../../../schemas/gage.ts'
import type { Generation } from '../../../schemas/network.ts'
import type { Plan } from '../../../schemas/plan.ts'
import type { Address } from '../../../schemas/primitives.ts'
import type { TokenRef } from '../../../schemas/results.ts'
import { type Asking, ask } from '../../ask.ts'
import { attempt, succeeded } from '../../attempt.ts'
import { contract, orNull, read, readEach } from '../../contract.ts'
import { topicOf } from '../../effects.ts'
import type { Context } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { step } from '../../steps.ts'
import { tokenAt } from '../../tokens.ts'
import { coreAbi, factoryAbi, vaultAbi } from '../abi.ts'
import type { Book } from './shareMath.ts'
import { cleanName } from './vaultName.ts'

export const vaultAt = contract(vaultAbi)
export const factoryAt = contract(factoryAbi)
const shareViewsAt = contract(parseAbi(['function rewardRecords(address vault) view returns (uint256[])']))

/** Each deposit or withdrawal claims rewards for the vault's open loans, which an estimate can leave out. */
const GAS_PER_LOAN = 250_000
const MOST_OPEN_LOANS = 64
const MOST_SETTLED = 32

export type Located = { address: Address; generation: Generation }

export type Vault = Located &
  Book & {
    asset: TokenRef
    /** The curator's, if it is fit to show. */
    name: string | undefined
    feeBps: number
    paused: boolean
    lends: boolean
    isSettlementDue: boolean
    /** The wallet's shares. */
    held: bigint
  }

/** Those of these that the generation's factory and the vault itself both confirm. */
function* readVaults(located: Located[], { network, wallet, head }: Context): Asking<Vault[]> {
  const proofs = yield* readEach(
    head.number,
    located.map(({ address, generation: { factory } }) => ({
      isVault: factory && orNull(factoryAt(factory).isVault(address)),
    })),
  )
  const listed = located.filter((_, index) => proofs[index]?.isVault)
  const rows = yield* readEach(
    head.number,
    listed.map(({ address, generation: { factory } }) => {
      const vault = vaultAt(address)
      return {
        core: vault.VAULT(),
        token: vault.USDG(),
        name: factory && orNull(factoryAt(factory).nameOf(address)),
        assets: vault.totalAssets(),
        supply: vault.totalSupply(),
        free: vault.freeLiquidity(),
        lent: vault.performingPrincipal(),
        feeBps: vault.feeBps(),
        paused: vault.paused(),
        fillersOpen: vault.fillersOpen(),
        maturity: vault.earliestMaturity(),
        held: vault.balanceOf(wallet),
        // Vaults of the retired generations lack this view.
        maxRedeem: orNull(vault.maxRedeem(wallet)),
      }
    }),
  )
  return rows.flatMap(({ core, token, name, fillersOpen, maturity, ...book }, index) => {
    const { address, generation } = listed[index] as Located
    if (core !== generation.core || token !== generation.asset) return []
    const asset = tokenAt(network, token)
    const lends = fillersOpen && !generation.retired
    // Nothing is sent in the block that was read, so it is the next one that counts.
    const isSettlementDue = book.lent > 0n && head.timestamp + 1 >= maturity
    return {
      ...book,
      // It is zero while a settlement is due, which a redemption performs first.
      maxRedeem: isSettlementDue ? null : book.maxRedeem,
      address,
      generation,
      asset,
      decimals: asset.decimals,
      name: cleanName(name ?? ''),
      lends,
      isSettlementDue,
    }
  })
}

/** The same, with a gap for each vault that cannot be read. Halving finds those in few rounds. */
export function* readSoundVaults(located: Located[], context: Context): Asking<{ vaults: Vault[]; gaps: Gap[] }> {
  const vaults = yield* attempt(readVaults(located, context))
  if (succeeded(vaults)) return { vaults, gaps: [] }
  if (vaults.code !== 'READ_FAILED') throw vaults
  if (located.length === 1)
    return { vaults: [], gaps: located.map(({ address }) => ({ what: 'vaults', of: address, code: vaults.code })) }
  const first = yield* readSoundVaults(located.slice(0, located.length >> 1), context)
  const second = yield* readSoundVaults(located.slice(located.length >> 1), context)
  return { vaults: [...first.vaults, ...second.vaults], gaps: [...first.gaps, ...second.gaps] }
}

export function* readVault(address: Address, context: Context): Asking<Vault> {
  const [vault] = yield* readVaults(
    context.network.gage.generations.map((generation) => ({ address, generation })),
    context,
  )
  if (!vault) throw refusal('UNKNOWN_VAULT', { vault: address })
  return vault
}

/** The loans that a vault still has something to do about. Older factories cannot say. */
function* recordsOf({ address, generation: { factory } }: Vault, { head }: Context): Asking<readonly bigint[] | null> {
  const { views } = yield* read(head.number, { views: factory && orNull(factoryAt(factory).SHARE_VIEWS()) })
  return views ? (yield* read(head.number, { ids: orNull(shareViewsAt(views).rewardRecords(address)) })).ids : null
}

export function* extraGasFor(vault: Vault, context: Context): Asking<number> {
  return GAS_PER_LOAN * (((yield* recordsOf(vault, context))?.length ?? MOST_OPEN_LOANS) + 2)
}

/** The plan that books a vault's overdue loans. That can lower its price, so the action is then planned again. */
export function* settlement(vault: Vault, context: Context): Asking<Omit<Plan, 'view' | 'charges'>> {
  const { head } = context
  const ids = (yield* recordsOf(vault, context)) ?? (yield* fundedBy(vault, context))
  const rows = yield* readEach(
    head.number,
    ids.map((id) => ({ record: vaultAt(vault.address).loans(id) })),
  )
  const overdue = ids.filter((_, index) => {
    const [, , , maturity = Infinity, , settled] = rows[index]?.record ?? []
    return !settled && maturity <= head.timestamp + 1
  })
  if (overdue.length === 0) throw refusal('SETTLEMENT_DUE')
  const batch = overdue.slice(0, MOST_SETTLED)
  const settle = step('settle_vault', vaultAt(vault.address).settle(batch), {
    extraGas: GAS_PER_LOAN * (batch.length + 2),
  })
  // If a loan that has run out is the wallet's own, finalising it burns a right that is already worth nothing.
  const tokenIds = batch.map((id) => ({ token: vault.generation.core, tokenId: String(id) }))
  return { steps: [settle], bounds: { outflows: {}, tokenIds, approvals: [] }, again: true }
}

function* fundedBy({ address, generation }: Vault, { head }: Context): Asking<bigint[]> {
  const topics = [toEventSelector(getAbiItem({ abi: coreAbi, name: 'UnitsFunded' })), null, topicOf(address)]
  const logs = yield* ask('logs', {
    address: generation.core,
    topics,
    since: { block: generation.startBlock },
    block: head.number,
  })
  return [...new Set(logs.map(({ topics: [, id = '0x0'] }) => BigInt(id)))]
}

import { z } from 'zod'
import { getDefaultHardfork } from './defaultHardfork.ts'
import { Address, Bytes32, Seconds } from './primitives.ts'

export const Token = z.strictObject({
  symbol: z.string().regex(/^[\w.$-]{1,32}$/, 'expected up to 32 letters, digits, dots or dashes'),
  address: Address,
  decimals: z.int().min(0).max(36),
  name: z.string().max(64).optional(),
  /** The token's EIP-712 domain, if it can pay by EIP-3009. Pinned here because a seller's word is not enough. */
  eip3009: z.strictObject({ name: z.string(), version: z.string() }).optional(),
})
export type Token = z.output<typeof Token>

/** One set of gage contracts, lending one asset. gage replaces whole sets instead of upgrading them. */
export const Generation = z.strictObject({
  asset: Address,
  core: Address,
  registry: Address,
  rewards: Address,
  factory: Address.optional(),
  rolloverRouter: Address.optional(),
  /** The keeper that carries out standing rolls. */
  rolloverExecutor: Address.optional(),
  loopRouter: Address.optional(),
  cashoutRouter: Address.optional(),
  privateRouter: Address.optional(),
  /** The only tokens that it lends against. Without it, all of `gage.collateral`. */
  collateralOnly: z.array(Address).max(1000).optional(),
  /** gage moves what is left of a retired set to an indexer of its own. */
  retiredIndexer: z.enum(['vaults', 'all']).optional(),
  /** A retired set still repays and pays out, but lists and rolls nothing. */
  retired: z.boolean().default(false),
  /** No log of this set is older. */
  startBlock: z.int().nonnegative().default(0),
})
export type Generation = z.output<typeof Generation>

/** A Uniswap pool of a pledge and USDG. */
export const Pool = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('v3'), token: Address, pool: Address, fee: z.int() }),
  z.strictObject({ kind: z.literal('v4'), token: Address, poolId: Bytes32, fee: z.int(), tickSpacing: z.int() }),
])
export type Pool = z.output<typeof Pool>

const Url = z.url({ protocol: /^https?$/, error: 'expected an http or https URL', abort: true })

const ServiceUrl = Url.refine((text) => {
  const { username, password } = new URL(text)
  return !username && !password && !/[?#]/.test(text)
}, 'expected a URL with no user, query or fragment')

/** A chain on which x402 payments can be made. */
export const PaymentChain = z.strictObject({
  chainId: z.int().positive(),
  /** Its name in x402 version 1. */
  alias: z.string().max(42).optional(),
  blockTimeMs: z.int().positive(),
  confirmations: z.int().positive().default(1),
  tokens: z.array(Token).max(100),
})
export type PaymentChain = z.output<typeof PaymentChain>

/** Nodes by chain id. */
export const RpcUrls = z.record(z.string().regex(/^\d{1,15}$/, 'expected a chain id'), Url)

/** The rules that a network can run. `arbos61` is Osaka with the differences of Robinhood Chain's Nitro node. */
export const NetworkHardfork = z.enum(['cancun', 'prague', 'osaka', 'arbos61'])
export type NetworkHardfork = z.output<typeof NetworkHardfork>

/** What decisions depend on. The ledger records it, so it holds no URL that we call: those can carry credentials. */
export const NetworkFacts = z.strictObject({
  name: z.string().min(1).max(64),
  chainId: z.int().positive(),
  hardfork: NetworkHardfork,
  blockTimeMs: z.int().positive(),
  /** How many blocks, its own included, make a transaction final. */
  confirmations: z.int().positive().default(1),
  maxTransactionGas: z.int().positive(),
  multicall3: Address,
  tokens: z.array(Token).max(1000),
  /** Where else it pays, under the same budget. At equal prices its own chain goes first, then these in order. */
  paymentChains: z.array(PaymentChain).max(100).optional(),
  gage: z.strictObject({
    /** The token that gage's limits are counted in, and that is lent unless another is named. */
    usdg: Address,
    sgage: Address,
    /** The terms that vaults fund. Without it, whatever the registry allows. */
    offeredTerms: z.array(Seconds).optional(),
    generations: z.array(Generation).max(100),
    /** The tokens that gage has published as pledges, in its own order. The registry says which are allowed now. */
    collateral: z.array(Address).max(1000).default([]),
    /** Only tokens with a pool here can be looped. v4 pools have no hooks. */
    pools: z.array(Pool).max(2000).default([]),
    v4StateView: Address.optional(),
    /** Where KyberSwap's routers must send a swap's input. */
    kyberExecutor: Address.optional(),
    erc8004: z.strictObject({ agentId: z.int(), identityRegistry: Address, reputationRegistry: Address }).optional(),
    /** gage's website, for links. It is never fetched. */
    app: ServiceUrl.optional(),
  }),
})
export type NetworkFacts = z.output<typeof NetworkFacts>

/** EIP-7825's cap on the gas limit of one transaction. */
const OSAKA_MAX_TRANSACTION_GAS = 2 ** 24

/** The highest gas limit that the network accepts: `maxTransactionGas`, or the cap of its `hardfork` if that is lower. */
export const getMaxTransactionGas = ({ hardfork, maxTransactionGas }: NetworkFacts): bigint =>
  BigInt(hardfork === 'osaka' ? Math.min(maxTransactionGas, OSAKA_MAX_TRANSACTION_GAS) : maxTransactionGas)

export const Network = NetworkFacts.extend({
  // The default depends on `chainId`, so `overwrite` below applies it. A `transform` would hide `Network.shape`.
  hardfork: NetworkHardfork.optional() as unknown as z.ZodDefault<typeof NetworkHardfork>,
  rpcUrl: Url.optional(),
  /** For `paymentChains`. Paying needs no node; giving a hold back does. */
  rpcUrls: RpcUrls.optional(),
  ratesUrl: ServiceUrl.optional(),
  indexerUrl: ServiceUrl.optional(),
  retiredIndexerUrl: ServiceUrl.optional(),
  valuationUrl: ServiceUrl.optional(),
  faucetUrl: ServiceUrl.optional(),
  gatewayUrl: ServiceUrl.optional(),
  /** Sent to the rates service alone, which limits callers without one. */
  ratesApiKey: z
    .string()
    .regex(/^[!-~]{1,512}$/, 'expected printable ASCII')
    .optional(),
}).overwrite((network) => ({ ...network, hardfork: network.hardfork ?? getDefaultHardfork(network.chainId) }))
export type Network = z.output<typeof Network>

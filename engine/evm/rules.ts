import { Common, Mainnet } from '@ethereumjs/common'
import { getActivePrecompiles, getOpcodesForHF, paramsEVM } from '@ethereumjs/evm'
import { paramsTx } from '@ethereumjs/tx'
import { paramsVM } from '@ethereumjs/vm'
import { LRUCache } from 'lru-cache'
import type { Hex } from '../../schemas/primitives.ts'
import { customCrypto } from './crypto.ts'
import { ARBOS_61, NITRO_COMMON_OPTIONS, NITRO_DISABLED_EIPS } from './nitro.ts'

export type Fork = { chainId: number | bigint; hardfork: string; eips?: readonly number[] }

/** The forks whose prices for storage, calls and transactions follow EIP-2929 and nothing newer. */
const CLASSIC_FORKS = ['berlin', 'london', 'paris', 'shanghai', 'cancun', 'prague', 'osaka', ARBOS_61]

function memoize<Key, Value>(compute: (key: Key) => Value, known = new Map<Key, Value>()): (key: Key) => Value {
  return (key) => {
    let value = known.get(key)
    if (value === undefined) {
      value = compute(key)
      known.set(key, value)
    }
    return value
  }
}

/** A Common that stays on its fork, so that it can remember its answers and be shared instead of copied. */
function sealedCommon({ chainId, hardfork, eips = [] }: Fork): Common {
  const options = hardfork === ARBOS_61 ? NITRO_COMMON_OPTIONS : { chain: Mainnet, hardfork }
  const disabledEips = hardfork === ARBOS_61 ? NITRO_DISABLED_EIPS : []
  const common = new Common({ ...options, chain: { ...options.chain, chainId: String(chainId) }, customCrypto })
  // Naming an EIP that the fork has would put its prices back over those of later EIPs.
  const added = eips.filter((eip) => !common.isActivatedEIP(eip))
  if (added.length > 0) common.setEIPs(added)
  const params = new Map<string, bigint>()
  const merged = new WeakSet<object>()
  const updateParams = common.updateParams.bind(common)
  common.param = memoize(common.param.bind(common), params)
  common.isActivatedEIP = memoize(common.isActivatedEIP.bind(common), new Map(disabledEips.map((eip) => [eip, false])))
  common.gteHardfork = memoize(common.gteHardfork.bind(common))
  common.copy = () => common
  common.updateParams = (table) => {
    if (merged.has(table)) return
    merged.add(table)
    updateParams(table)
    params.clear()
  }
  common.setHardfork = (name) => {
    if (name !== options.hardfork) throw new RangeError(`This Common is shared and stays on ${hardfork}.`)
  }
  for (const table of [paramsEVM, paramsVM, paramsTx]) common.updateParams(table)
  return common
}

function pricesOf(common: Common) {
  const price = (name: string) => Number(common.param(name))
  return {
    memoryWord: price('memoryGas'),
    memoryQuadraticDivisor: price('quadCoefficientDivGas'),
    copyWord: price('copyGas'),
    keccakWord: price('keccak256WordGas'),
    exponentByte: price('expByteGas'),
    logTopic: price('logTopicGas'),
    logByte: price('logDataGas'),
    warmAccess: price('warmstoragereadGas'),
    coldAccount: price('coldaccountaccessGas'),
    coldSlot: price('coldsloadGas'),
    storeSentry: price('sstoreSentryEIP2200Gas'),
    storeFresh: price('sstoreInitEIP2200Gas'),
    storeClean: price('sstoreCleanEIP2200Gas'),
    clearRefund: price('sstoreClearRefundEIP2200Gas'),
    callValue: price('callValueTransferGas'),
    callStipend: price('callStipendGas'),
    callNewAccount: price('callNewAccountGas'),
    callDepthLimit: price('stackLimit'),
  }
}

/** All that depends only on the fork, worked out once and shared by every machine on it. */
export class Rules {
  readonly common: Common
  /** Equal for rules under which any code compiles to the same thing. */
  readonly name: string
  readonly opcodes: ReturnType<typeof getOpcodesForHF>
  /** Each opcode's static gas, or -1 where the fork has no such opcode. */
  readonly fees: Int32Array
  readonly prices: ReturnType<typeof pricesOf>
  readonly precompiles: ReadonlySet<Hex>
  /** Whether our short paths for storage, calls and transactions apply. Otherwise EthereumJS does all of those. */
  readonly isClassic: boolean

  constructor(fork: Fork) {
    this.common = sealedCommon(fork)
    this.name = [fork.hardfork, ...this.common.eips()].join('+')
    this.opcodes = getOpcodesForHF(this.common)
    this.fees = Int32Array.from(this.opcodes.opcodeMap, ({ opcodeInfo }) =>
      opcodeInfo.isInvalid ? -1 : opcodeInfo.fee,
    )
    this.prices = pricesOf(this.common)
    this.precompiles = new Set([...getActivePrecompiles(this.common).keys()].map((digits): Hex => `0x${digits}`))
    this.isClassic = CLASSIC_FORKS.includes(this.name)
  }
}

const known = new LRUCache<string, Rules, Fork>({ max: 64, memoMethod: (_, __, { context }) => new Rules(context) })

export const rulesOf = (fork: Fork): Rules =>
  known.memo(`${fork.chainId} ${fork.hardfork} ${fork.eips ?? ''}`, { context: fork })

/** A shared Common with fast hashing and lazy KZG. Transactions and blocks built on it skip copying its tables. */
export const commonOf = (fork: Fork): Common => rulesOf(fork).common

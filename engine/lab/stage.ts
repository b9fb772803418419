import type { Provenance, StageInput } from '../../schemas/lab.ts'
import { wordToHex } from '../evm/bytes.ts'
import { ARBOS_61 } from '../evm/nitro.ts'
import { emptySource } from '../evm/source.ts'
import type { BlockContext, StateSource } from '../evm/types.ts'
import { BLOCK_GAS_LIMIT } from './ceilings.ts'
import { describeProvenance } from './provenance.ts'
import type { RealState } from './realState.ts'
import { parseRules, type Rules } from './rules.ts'
import type { LabTransaction } from './transaction.ts'
import { overridesOf, parseAccounts, setUpWorld, type World } from './world.ts'

const GAS_PRICE_WEI = 10n

export const LAB_BLOCK: BlockContext = {
  number: 1n,
  timestamp: 1n,
  gasLimit: BLOCK_GAS_LIMIT,
  baseFee: 1n,
  coinbase: wordToHex(0xc1n, 20),
  prevRandao: 0n,
}

/** Where a run takes place: the empty lab world, or a chain's state at one block. */
export type Stage = {
  rules: Rules
  chainId: number
  block: BlockContext
  source: StateSource
  isReal: boolean
  /** What a transaction offers if it names no fee. */
  gasPrice: bigint
  provenance: Provenance
  /** What to lay over the source for these transactions. */
  worldFor(transactions: readonly LabTransaction[]): World
}

/** Nitro's differences are defined for Osaka alone. Another fork, or an added EIP, runs as it would on Ethereum. */
function selectRules(fork: StageInput['fork'], real: RealState | undefined): Rules {
  if (real?.hardfork !== ARBOS_61) return parseRules(fork ?? (real && { baseHardfork: real.hardfork }))
  const rules = parseRules(fork ?? { baseHardfork: 'fusaka' })
  return rules.fork === 'fusaka' && rules.added.length === 0 ? { ...rules, nitroRuleSet: ARBOS_61 } : rules
}

export function openStage({ fork, accounts }: StageInput, labBlock: BlockContext, real?: RealState): Stage {
  const rules = selectRules(fork, real)
  const listed = parseAccounts(accounts)
  return {
    rules,
    chainId: real?.chainId ?? 1,
    block: real?.block ?? labBlock,
    source: real?.source ?? emptySource,
    isReal: real !== undefined,
    gasPrice: real?.block.baseFee ?? GAS_PRICE_WEI,
    provenance: describeProvenance(rules, real && { chainId: real.chainId, blockNumber: `${real.stateBlock}` }),
    worldFor: (transactions) => (real ? overridesOf : setUpWorld)(listed, transactions),
  }
}

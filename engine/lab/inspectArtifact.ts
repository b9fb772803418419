import type { InspectArtifactInput, InspectArtifactResult, InspectKind } from '../../schemas/lab.ts'
import type { Awaitable, Hardfork } from '../evm/types.ts'
import { BLOCK_GAS_LIMIT, GAS_PER_ACCESS_ITEM } from './ceilings.ts'
import { FORKS } from './forks.ts'
import { inspectBlockAccessList } from './inspect/blockAccessList.ts'
import { inspectRequests, inspectWithdrawals } from './inspect/blockLists.ts'
import { type Finding, Malformed } from './inspect/finding.ts'
import { inspectAuthorizations, inspectTransaction } from './inspect/signed.ts'
import { fitReply } from './paging.ts'
import { parseGasLimit } from './parse.ts'
import { parseRules } from './rules.ts'

const INSPECTORS: Record<InspectKind, (artifact: unknown, hardfork: Hardfork) => Awaitable<Finding>> = {
  'block-access-list': inspectBlockAccessList,
  'authorization-list': inspectAuthorizations,
  'typed-transaction': inspectTransaction,
  withdrawals: inspectWithdrawals,
  'execution-requests': inspectRequests,
}

/** Decodes, checks and hashes an artifact. A bad one is a result. */
export async function inspectArtifact(input: InspectArtifactInput): Promise<InspectArtifactResult> {
  const { kind = 'block-access-list', artifact, blockGasLimit = `${BLOCK_GAS_LIMIT}` } = input
  const { fork } = parseRules((kind === 'typed-transaction' && input.fork) || { baseHardfork: 'pectra' })
  const maxItems =
    kind === 'block-access-list'
      ? parseGasLimit(blockGasLimit, 'blockGasLimit', BLOCK_GAS_LIMIT) / GAS_PER_ACCESS_ITEM
      : undefined
  const cap = maxItems !== undefined && { maxItems: `${maxItems}` }

  let finding: Finding
  try {
    finding = await INSPECTORS[kind](artifact, FORKS[fork].hardfork)
  } catch (error) {
    if (!(error instanceof Malformed)) throw error
    return {
      kind,
      wellFormed: false,
      structureOk: false,
      errors: [error.message],
      itemCount: 0,
      computedHash: '0x',
      ...cap,
    }
  }

  const { faults, ...facts } = finding
  const errors = [...faults]
  const itemCapOk = maxItems === undefined ? undefined : facts.itemCount <= maxItems
  if (itemCapOk === false) errors.push(`artifact: ${facts.itemCount} items, where the gas limit allows ${maxItems}`)
  // A list of authorizations has no hash of its own.
  const expected = kind === 'authorization-list' ? undefined : input.expectedHash?.trim().replace(/^0x/, '')
  const hashMatch = expected ? `0x${expected.toLowerCase()}` === facts.computedHash : undefined
  if (hashMatch === false) errors.push('expectedHash: not the computed hash')
  return fitReply<InspectArtifactResult>({
    kind,
    wellFormed: true,
    structureOk: faults.length === 0 && !(kind === 'typed-transaction' && hashMatch === false),
    ...(hashMatch !== undefined && { hashMatch }),
    ...(cap && { itemCapOk, ...cap }),
    errors,
    ...facts,
  })
}

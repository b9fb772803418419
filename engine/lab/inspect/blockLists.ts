import { RLP } from '@ethereumjs/rlp'
import { concat, sha256 } from 'viem'
import { z } from 'zod'
import { Hex } from '../../../schemas/primitives.ts'
import { wordToHex } from '../../evm/bytes.ts'
import { listRoot } from '../explain/roots.ts'
import { type Finding, LowerAddress, numberOf, read } from './finding.ts'

const LAST_REQUEST_TYPE = 4n

const Withdrawals = z.array(
  z.object({ index: numberOf(8), validatorIndex: numberOf(8), address: LowerAddress, amount: numberOf(8) }),
)
const RequestType = numberOf(1).refine((type) => type <= LAST_REQUEST_TYPE, `expected 0 to ${LAST_REQUEST_TYPE}`)
const Requests = z.array(z.object({ type: RequestType, data: Hex }))

export async function inspectWithdrawals(artifact: unknown): Promise<Finding> {
  const items = read(Withdrawals, artifact)
  const withdrawalsRoot = await listRoot(
    items.map(({ index, validatorIndex, address, amount }) => RLP.encode([index, validatorIndex, address, amount])),
  )
  return { itemCount: items.length, computedHash: withdrawalsRoot, details: { withdrawalsRoot }, faults: [] }
}

export function inspectRequests(artifact: unknown): Finding {
  const items = read(Requests, artifact)
  const steps = items.slice(1).map(({ type }, index) => type - (items[index]?.type ?? 0n))
  const faults = steps.flatMap((step, index) =>
    step > 0n ? [] : `artifact[${index + 1}].type: ${step === 0n ? 'repeats' : 'is below'} the one before it`,
  )
  // EIP-7685 leaves out a request with no data.
  const digests = items
    .filter(({ data }) => data !== '0x')
    .map(({ type, data }) => sha256(concat([wordToHex(type, 1), data])))
  const requestsHash = steps.some((step) => step < 0n) ? '0x' : sha256(concat(['0x', ...digests]))
  const details = { requestsHash, note: 'Types and their order are checked. What each request holds is not.' }
  return { itemCount: items.length, computedHash: requestsHash, details, faults }
}

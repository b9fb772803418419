import type { LabHeaderInput, ResultHeader } from '../../schemas/lab.ts'
import type { BlockContext } from '../evm/types.ts'
import { LabInputError } from './inputError.ts'
import { parseHeaderNumber } from './parse.ts'
import { hasEip, type Rules } from './rules.ts'

/** The block with the caller's fields in place of its own. */
export function withHeader(block: BlockContext, input: LabHeaderInput | undefined, rules: Rules): BlockContext {
  const number = parseHeaderNumber(input?.number, 'header.number') ?? block.number
  const timestamp = parseHeaderNumber(input?.timestamp, 'header.timestamp') ?? block.timestamp
  const slotNumber = parseHeaderNumber(input?.slotNumber, 'header.slotNumber')
  if (slotNumber === undefined || hasEip(rules, 7843)) return { ...block, number, timestamp, slotNumber }
  const next = 'Use glamsterdam, add 7843 to fork.eips, or leave it out.'
  throw new LabInputError('slot_not_available', 'header.slotNumber', `needs EIP-7843, which ${rules.fork} lacks`, next)
}

export function describeHeader({ number, timestamp, slotNumber }: BlockContext, gasUsed: bigint): ResultHeader {
  return {
    number: `${number}`,
    timestamp: `${timestamp}`,
    ...(slotNumber !== undefined && { slotNumber: `${slotNumber}` }),
    gasUsed: `${gasUsed}`,
  }
}

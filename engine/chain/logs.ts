import type { Hex } from '../../schemas/primitives.ts'
import { fromHex } from '../evm/bytes.ts'
import { keccak256 } from '../evm/keccak.ts'
import type { Log } from '../evm/types.ts'
import { address, type BlockTag, blockTag, bytes32, invalid, listOf, object, optional, type Parser } from './params.ts'

const BLOOM_BYTES = 256
const EMPTY_BLOOM: Hex = `0x${'00'.repeat(BLOOM_BYTES)}`

/** An empty list matches anything. */
export type LogQuery = { from: BlockTag; to: BlockTag; addresses: Hex[]; topics: Hex[][] }

const anyOf =
  (parse: Parser<Hex>): Parser<Hex[]> =>
  (value, field) => {
    const choices = Array.isArray(value) ? value : [value]
    return choices.some((choice) => choice === null || choice === undefined)
      ? []
      : choices.map((one) => parse(one, field))
  }

export function parseLogQuery(value: unknown): LogQuery {
  const { fromBlock, toBlock, blockHash, ...fields } = object(value, 'filter')
  const hash = optional(bytes32, blockHash, 'blockHash')
  if (hash && (fromBlock || toBlock)) throw invalid('blockHash', 'it cannot go with fromBlock or toBlock')
  const topics = optional(listOf(anyOf(bytes32)), fields.topics, 'topics') ?? []
  if (topics.length > 4) throw invalid('topics', 'a log has at most four')
  return {
    from: hash ? { hash } : blockTag(fromBlock, 'fromBlock'),
    to: hash ? { hash } : blockTag(toBlock, 'toBlock'),
    addresses: anyOf(address)(fields.address, 'address'),
    topics,
  }
}

export function matches({ addresses, topics }: LogQuery, log: Log): boolean {
  const allows = (choices: Hex[], value: Hex | undefined) => choices.length === 0 || choices.includes(value as Hex)
  return allows(addresses, log.address) && topics.every((choices, index) => allows(choices, log.topics[index]))
}

const bloom = Buffer.alloc(BLOOM_BYTES)

export function bloomOf(logs: readonly Log[]): Hex {
  if (logs.length === 0) return EMPTY_BLOOM
  bloom.fill(0)
  for (const log of logs) {
    addToBloom(log.address)
    for (const topic of log.topics) addToBloom(topic)
  }
  return `0x${bloom.toString('hex')}`
}

function addToBloom(entry: Hex): void {
  const hash = keccak256(fromHex(entry))
  for (let pair = 0; pair < 6; pair += 2) {
    const bit = (((hash[pair] ?? 0) << 8) | (hash[pair + 1] ?? 0)) & 2047
    const byte = BLOOM_BYTES - 1 - (bit >> 3)
    bloom[byte] = (bloom[byte] ?? 0) | (1 << (bit & 7))
  }
}

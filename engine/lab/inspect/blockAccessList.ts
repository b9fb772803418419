import { RLP } from '@ethereumjs/rlp'
import { z } from 'zod'
import { accountAccesses } from '../../../schemas/lab.ts'
import { toHex } from '../../evm/bytes.ts'
import { keccak256Hex } from '../../evm/keccak.ts'
import { decodeRlp, NOT_RLP, type Rlp } from '../rlp.ts'
import { type Finding, LowerAddress, Malformed, numberOf, read, readBytes } from './finding.ts'

const AccessList = z.array(accountAccesses(numberOf(32), LowerAddress))
type Entry = z.output<typeof AccessList>[number]

export const countItems = (list: { storageChanges: unknown[]; storageReads: unknown[] }[]): number =>
  list.reduce((count, { storageChanges, storageReads }) => count + 1 + storageChanges.length + storageReads.length, 0)

/** The hash is of the list as it was given, in or out of order. */
export function inspectBlockAccessList(artifact: unknown): Finding {
  const bytes = typeof artifact === 'string' ? readBytes(artifact) : undefined
  const list = read(AccessList, bytes ? fromRlp(bytes) : artifact)
  const encoded = RLP.encode(list.map(toRlp))
  const faults = list.flatMap((entry, index) => faultsOf(entry).map((fault) => `artifact[${index}].${fault}`))
  if (!ascends(list.map(({ address }) => address))) faults.unshift('artifact: accounts are not sorted and unique')
  if (bytes && bytes.length !== encoded.length) faults.push('artifact: a number is encoded with leading zeros')
  return { itemCount: countItems(list), computedHash: keccak256Hex(bytes ?? encoded), faults }
}

const ascends = <Value>(values: Value[]): boolean =>
  values.every((value, index) => index === 0 || (values[index - 1] as Value) < value)

function faultsOf({ storageChanges, storageReads, balanceChanges, nonceChanges, codeChanges }: Entry): string[] {
  const indexes = (changes: { blockAccessIndex: bigint }[]): bigint[] =>
    changes.map((change) => change.blockAccessIndex)
  const slots = storageChanges.map(({ slot }) => slot)
  const ordered: [string, bigint[]][] = [
    ['storageChanges', slots],
    ['storageReads', storageReads],
    ['balanceChanges', indexes(balanceChanges)],
    ['nonceChanges', indexes(nonceChanges)],
    ['codeChanges', indexes(codeChanges)],
    ...storageChanges.map(({ slotChanges }, at): [string, bigint[]] => [`storageChanges[${at}]`, indexes(slotChanges)]),
  ]
  const faults = ordered.filter(([, values]) => !ascends(values)).map(([field]) => `${field}: not sorted and unique`)
  const changed = new Set(slots.map(String))
  if (storageReads.some((slot) => changed.has(`${slot}`))) faults.push('storageReads: a slot is both read and changed')
  return faults
}

const toRlp = (entry: Entry) => [
  entry.address,
  entry.storageChanges.map(({ slot, slotChanges }) => [
    slot,
    slotChanges.map((at) => [at.blockAccessIndex, at.postValue]),
  ]),
  entry.storageReads,
  entry.balanceChanges.map((at) => [at.blockAccessIndex, at.postBalance]),
  entry.nonceChanges.map((at) => [at.blockAccessIndex, at.postNonce]),
  entry.codeChanges.map((at) => [at.blockAccessIndex, at.newCode]),
]

/** Gives the RLP's items their names, so that one schema checks both forms. */
function fromRlp(bytes: Uint8Array): unknown {
  const list = (item: Rlp | undefined, length?: number): Rlp[] => {
    if (Array.isArray(item) && item.length === (length ?? item.length)) return item
    throw new Malformed('artifact: the RLP does not have the layout of EIP-7928')
  }
  const hex = (item: Rlp | undefined): string | null => (item instanceof Uint8Array ? toHex(item) : null)
  const changes = (item: Rlp | undefined, key: string) =>
    list(item).map((change) => {
      const [index, value] = list(change, 2)
      return { blockAccessIndex: hex(index), [key]: hex(value) }
    })

  const decoded = decodeRlp(bytes)
  if (!decoded) throw new Malformed(`artifact ${NOT_RLP}`)
  return list(decoded).map((entry) => {
    const [address, writes, reads, balances, nonces, codes] = list(entry, 6)
    return {
      address: hex(address),
      storageChanges: list(writes).map((write) => {
        const [slot, slotChanges] = list(write, 2)
        return { slot: hex(slot), slotChanges: changes(slotChanges, 'postValue') }
      }),
      storageReads: list(reads).map(hex),
      balanceChanges: changes(balances, 'postBalance'),
      nonceChanges: changes(nonces, 'postNonce'),
      codeChanges: changes(codes, 'newCode'),
    }
  })
}

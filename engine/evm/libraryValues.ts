import type { Log as LibraryLog } from '@ethereumjs/evm'
import { Address } from '@ethereumjs/util'
import type { Hex } from '../../schemas/primitives.ts'
import { fromHex, toHex } from './bytes.ts'
import type { Log } from './types.ts'

export const toAddress = (address: Hex): Address => new Address(fromHex(address))

export const fromLibraryLog = ([address, topics, data]: LibraryLog): Log => ({
  address: toHex(address),
  topics: topics.map(toHex),
  data: toHex(data),
})

export const toLibraryLog = ({ address, topics, data }: Log): LibraryLog => [
  fromHex(address),
  topics.map(fromHex),
  fromHex(data),
]

import { bigIntToUnpaddedBytes } from '@ethereumjs/util'
import type { Hex } from '../../schemas/primitives.ts'
import { fromHex, wordToHex } from '../evm/bytes.ts'
import { NO_CODE } from '../evm/state.ts'
import type { BlockContext } from '../evm/types.ts'
import type { LabVm } from './labVm.ts'

const BEACON_ROOTS = '0x000f3df6d732807ef1319fb7b8bb8522d0beac02'
const BLOCK_HISTORY = '0x0000f90827f1c53a10cb7a02335b175320002935'
const RING_SLOTS = 8191n

/**
 * Stores what the protocol does at the start of a block, if the caller has put code at the addresses of EIP-4788
 * and EIP-2935. The lab's block has no parent, so both the beacon root and the parent hash are zero.
 */
export function applySystemWrites({ vm, state }: LabVm, { number, timestamp }: BlockContext): void {
  const accesses = vm.evm.blockLevelAccessList
  const store = (address: Hex, slot: bigint, value: bigint): void => {
    accesses?.addAddress(address)
    const account = state.account(address)
    if (account.fields.code === NO_CODE) return
    accesses?.addStorageWrite(address, fromHex(wordToHex(slot)), bigIntToUnpaddedBytes(value), 0)
    state.putSlot(account.slot(slot), value)
  }
  if (vm.common.isActivatedEIP(4788)) {
    store(BEACON_ROOTS, timestamp % RING_SLOTS, timestamp)
    store(BEACON_ROOTS, (timestamp % RING_SLOTS) + RING_SLOTS, 0n)
  }
  if (vm.common.isActivatedEIP(2935) && number > 0n) store(BLOCK_HISTORY, (number - 1n) % RING_SLOTS, 0n)
}

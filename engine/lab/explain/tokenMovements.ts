import type { Log } from '@ethereumjs/evm'
import type { TokenMovement } from '../../../schemas/lab.ts'
import { toHex, toWord } from '../../evm/bytes.ts'
import { keccak256Hex } from '../../evm/keccak.ts'
import type { Frame, Observer } from './observer.ts'

const TRANSFER = keccak256Hex(Buffer.from('Transfer(address,address,uint256)'))
const TRANSFER_SINGLE = keccak256Hex(Buffer.from('TransferSingle(address,address,address,uint256,uint256)'))
/** EIP-7708 logs ETH as if this were its token. The frames show those movements on every fork. */
const ETH_LOGGER = `0x${'f'.repeat(39)}e`

/** ETH that frames moved, then what tokens logged. Fees and withdrawals show in the state diff instead. */
export function tokenMovementsOf({ frames, logs }: Observer): TokenMovement[] {
  const eth = frames.flatMap((frame): TokenMovement[] => {
    const { type, from, to, value } = frame
    const moves = to && to !== from && value > 0n && type !== 'CALLCODE' && isKept(frame)
    return moves ? [{ standard: 'ETH', from, to, amount: `${value}` }] : []
  })
  return [...eth, ...logs.flatMap((log) => movementOf(log) ?? [])]
}

const isKept = (frame: Frame | undefined): boolean => !frame || (!frame.error && isKept(frame.parent))

function movementOf([address, [signature, first, second, third], data]: Log): TokenMovement | undefined {
  const token = toHex(address)
  if (!signature || !first || !second || token === ETH_LOGGER) return undefined
  const between = (from: Uint8Array, to: Uint8Array) => ({
    token,
    from: toHex(from.subarray(12)),
    to: toHex(to.subarray(12)),
  })
  const word = (index: number): string => `${toWord(data.subarray(32 * index, 32 * index + 32))}`
  if (toHex(signature) === TRANSFER_SINGLE && third && data.length === 64) {
    return { standard: 'ERC-1155', ...between(second, third), amount: word(1), tokenId: word(0) }
  }
  if (toHex(signature) !== TRANSFER) return undefined
  if (third) return { standard: 'ERC-721', ...between(first, second), amount: '1', tokenId: `${toWord(third)}` }
  return data.length === 32 ? { standard: 'ERC-20', ...between(first, second), amount: word(0) } : undefined
}

import { toQuantity } from '../../evm/fork/wire.ts'
import type { Chain, NextHeader } from '../chain.ts'
import { TRANSFER_GAS } from '../estimateGas.ts'
import { drainPool, mineFromPool } from '../mining.ts'
import { address, boolean, invalid, object, optional, type Parser, uint64, uint256 } from '../params.ts'
import type { Method, Methods } from './method.ts'

/** Every block is kept, so one request must not be able to fill the memory. */
const MAX_BLOCKS_AT_ONCE = 1_000_000n

const latestTime = (chain: Chain): bigint => chain.blocks.head.context.timestamp

export const blockGasLimit: Parser<bigint> = (value, field) => {
  const limit = uint64(value, field)
  if (limit >= TRANSFER_GAS && limit <= Number.MAX_SAFE_INTEGER) return limit
  throw invalid(field, 'expected at least 21000 and less than 2^53')
}

function blockCount(value: unknown): bigint {
  const count = optional(uint64, value, 'blocks') ?? 1n
  if (count <= MAX_BLOCKS_AT_ONCE) return count
  throw invalid('blocks', `expected at most ${MAX_BLOCKS_AT_ONCE}`)
}

/** With an interval, each block comes that many seconds after the one before it, unless its time was fixed. */
async function mineBlocks(chain: Chain, count: bigint, interval = 0n): Promise<void> {
  for (let mined = 0n; mined < count; mined++) {
    if (interval > 0n && chain.clock.shift.next === undefined) {
      if (mined === 0n) chain.clock.increase(interval, latestTime(chain))
      else chain.clock.setNext(latestTime(chain) + interval, latestTime(chain))
    }
    await mineFromPool(chain)
  }
}

const setHeader =
  (parse: (value: unknown) => Partial<NextHeader>, reply?: true): Method =>
  (chain, [value]) => {
    chain.next = { ...chain.next, ...parse(value) }
    return reply
  }

/** Any sender is taken unsigned, so there is nothing to switch. */
const impersonate: Method = (_, [account]) => void address(account, 'address')

export const controlMethods: Methods = {
  anvil_snapshot: (chain) => toQuantity(chain.snapshot()),
  anvil_revert: (chain, [id]) => chain.revert(uint256(id, 'snapshot id')),

  anvil_mine: (chain, [blocks, interval]) =>
    mineBlocks(chain, blockCount(blocks), optional(uint64, interval, 'interval')),
  async evm_mine(chain, [options]) {
    const { timestamp, blocks } =
      options && typeof options === 'object' ? object(options, 'options') : { timestamp: options }
    const [time, count] = [optional(uint64, timestamp, 'timestamp'), blockCount(blocks)]
    if (time !== undefined) chain.clock.setNext(time, latestTime(chain))
    await mineBlocks(chain, count)
    return '0x0'
  },
  anvil_getAutomine: (chain) => chain.automine,
  async anvil_setAutomine(chain, [enabled]) {
    chain.automine = boolean(enabled, 'enabled')
    if (chain.automine) await drainPool(chain)
  },
  anvil_setIntervalMining(chain, [interval]) {
    if (uint64(interval, 'interval') > 0n)
      throw invalid('interval', 'expected 0, as no block is mined on a timer; call evm_mine')
    // As on Anvil, no interval means that blocks are mined only when asked for.
    chain.automine = false
  },

  anvil_increaseTime(chain, [seconds]) {
    chain.clock.increase(uint64(seconds, 'seconds'), latestTime(chain))
    return Number(chain.clock.shift.offset)
  },
  anvil_setTime(chain, [timestamp]) {
    chain.clock.set(uint64(timestamp, 'timestamp'), latestTime(chain))
    return Math.max(0, Number(chain.clock.shift.offset))
  },
  anvil_setNextBlockTimestamp: (chain, [timestamp]) =>
    chain.clock.setNext(uint64(timestamp, 'timestamp'), latestTime(chain)),
  anvil_setBlockTimestampInterval({ clock }, [seconds]) {
    clock.shift = { ...clock.shift, interval: uint64(seconds, 'interval') }
  },
  anvil_removeBlockTimestampInterval({ clock }) {
    const hadOne = clock.shift.interval !== undefined
    clock.shift = { ...clock.shift, interval: undefined }
    return hadOne
  },

  anvil_setBlockGasLimit: setHeader((value) => ({ gasLimit: blockGasLimit(value, 'gasLimit') }), true),
  anvil_setNextBlockBaseFeePerGas: setHeader((value) => ({ baseFee: uint256(value, 'baseFeePerGas') })),
  anvil_setCoinbase: setHeader((value) => ({ coinbase: address(value, 'address') })),
  anvil_setPrevRandao: setHeader((value) => ({ prevRandao: uint256(value, 'prevRandao') })),

  anvil_impersonateAccount: impersonate,
  anvil_stopImpersonatingAccount: impersonate,
  anvil_setLoggingEnabled: (_, [enabled]) => void boolean(enabled, 'enabled'),
  anvil_autoImpersonateAccount: (_, [enabled]) => void boolean(enabled, 'enabled'),
}

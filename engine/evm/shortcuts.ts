import type { Hex } from '../../schemas/primitives.ts'
import { accessCost, ordinaryCodeOf, startCall } from './calls.ts'
import { endOf, type Frame } from './frame.ts'
import { STACK_LIMIT } from './layout.ts'
import type { Rules } from './rules.ts'
import type { Account } from './state.ts'
import { heap } from './wasm/heap.ts'

/**
 * The common case of an instruction that needs the host, done without EthereumJS's promises and byte arrays. It
 * returns true when done, a frame to run first, a promise to wait for before trying again, or false, having changed
 * nothing, to leave the instruction to EthereumJS. It never fails, and reads only what EthereumJS would.
 */
type Run = (frame: Frame, fee: number) => boolean | Frame | Promise<unknown>

export type Shortcut = { operands: number; run: Run }

const reading = (read: (frame: Frame) => bigint | undefined): Shortcut => ({
  operands: 0,
  run(frame, fee) {
    const value = read(frame)
    if (value === undefined || frame.height === STACK_LIMIT) return false
    frame.retire(0, fee)
    frame.push(value)
    return true
  },
})

const ending = (error: string | undefined): Shortcut => ({
  operands: 2,
  run(frame, fee) {
    const offset = frame.size(0)
    const length = frame.size(1)
    const cost = fee + frame.growthCost(endOf(offset, length))
    if (cost > frame.gas) return false
    frame.retire(2, cost)
    frame.end(error, frame.readMemory(offset, length))
    return true
  },
})

function copy(frame: Frame, fee: number, source: Uint8Array): boolean {
  const target = frame.size(0)
  const offset = frame.size(1)
  const length = frame.size(2)
  const cost =
    fee + frame.growthCost(endOf(target, length)) + Math.ceil(length / 32) * frame.program.rules.prices.copyWord
  if (cost > frame.gas) return false
  frame.retire(3, cost)
  frame.writeMemory(target, length, offset === 0 ? source : source.subarray(offset, offset + length))
  return true
}

const logging = (topicCount: number): Shortcut => ({
  operands: 2 + topicCount,
  run(frame, fee) {
    const { logTopic, logByte } = frame.program.rules.prices
    const offset = frame.size(0)
    const length = frame.size(1)
    const cost = fee + frame.growthCost(endOf(offset, length)) + topicCount * logTopic + length * logByte
    if (cost > frame.gas || frame.isStatic) return false
    const topics: Hex[] = []
    for (let index = 0; index < topicCount; index++) topics.push(heap.wordAsHex(frame.itemAt(2 + index)))
    const start = frame.memoryAt(offset, length)
    frame.logs.push({ address: frame.self.address, topics, data: heap.hex(start, length) })
    frame.retire(2 + topicCount, cost)
    return true
  },
})

const inspecting = (needsCode: boolean, read: (account: Account) => bigint | undefined): Shortcut => ({
  operands: 1,
  run(frame, fee) {
    const { state, substate } = frame.context.world
    const account = state.accountAt(frame.word(0))
    const cost = fee + accessCost(frame, account)
    if (cost > frame.gas) return false
    const pending = needsCode ? state.loadCode(account) : state.load(account)
    if (pending) return pending
    const value = read(account)
    if (value === undefined) return false
    substate.warm(account)
    frame.retire(1, cost)
    frame.push(value)
    return true
  },
})

function loadSlot(frame: Frame, fee: number): ReturnType<Run> {
  const { state, substate, rules } = frame.context.world
  const slot = frame.self.slot(frame.word(0))
  const cost = fee + (substate.isSlotWarm(slot) ? rules.prices.warmAccess : rules.prices.coldSlot)
  if (cost > frame.gas) return false
  const pending = state.loadSlot(slot)
  if (pending) return pending
  substate.warmSlot(slot)
  frame.retire(1, cost)
  frame.push(slot.current)
  return true
}

/** EIP-2200 as repriced by EIP-2929. */
function storeSlot(frame: Frame, fee: number): ReturnType<Run> {
  const { state, substate, rules } = frame.context.world
  const { storeSentry, storeFresh, storeClean, clearRefund, warmAccess, coldSlot } = rules.prices
  if (frame.isStatic || frame.gas <= storeSentry) return false
  const slot = frame.self.slot(frame.word(0))
  const pending = state.loadSlot(slot)
  if (pending) return pending
  const value = frame.word(1)
  const { current } = slot
  const original = substate.originalOf(slot)
  const firstWrite = original === 0n ? storeFresh : storeClean
  const changes = value !== current
  const cost =
    fee + (changes && original === current ? firstWrite : warmAccess) + (substate.isSlotWarm(slot) ? 0 : coldSlot)
  if (cost > frame.gas) return false
  if (changes && original !== 0n && current === 0n) frame.refund -= clearRefund
  if (changes && original !== 0n && value === 0n) frame.refund += clearRefund
  if (changes && original === value) frame.refund += firstWrite - warmAccess
  substate.warmSlot(slot)
  state.putSlot(slot, value)
  frame.retire(2, cost)
  return true
}

const ON_EVERY_FORK: Partial<Record<string, Shortcut>> = {
  STOP: {
    operands: 0,
    run(frame) {
      frame.end(undefined)
      return true
    },
  },
  RETURN: ending(undefined),
  REVERT: ending('revert'),
  CODECOPY: { operands: 3, run: (frame, fee) => copy(frame, fee, frame.program.bytes) },
  RETURNDATACOPY: {
    operands: 3,
    run: (frame, fee) => frame.size(1) + frame.size(2) <= frame.returnData.length && copy(frame, fee, frame.returnData),
  },
  ...Object.fromEntries([0, 1, 2, 3, 4].map((topicCount) => [`LOG${topicCount}`, logging(topicCount)])),
  ORIGIN: reading(({ context }) => context.origin.word),
  GASPRICE: reading(({ context }) => context.gasPrice),
  TIMESTAMP: reading(({ context }) => context.header.timestamp),
  NUMBER: reading(({ context }) => context.header.number),
  BASEFEE: reading(({ context }) => context.header.baseFeePerGas),
  CHAINID: reading(({ context }) => context.world.rules.common.chainId()),
  SELFBALANCE: reading(({ self }) => self.fields.balance),
  TLOAD: {
    operands: 1,
    run(frame, fee) {
      const value = frame.context.world.substate.transientAt(frame.self, frame.word(0))
      frame.retire(1, fee)
      frame.push(value)
      return true
    },
  },
  TSTORE: {
    operands: 2,
    run(frame, fee) {
      if (frame.isStatic) return false
      frame.context.world.substate.setTransient(frame.self, frame.word(0), frame.word(1))
      frame.retire(2, fee)
      return true
    },
  },
}

const ON_CLASSIC_FORKS: Partial<Record<string, Shortcut>> = {
  ...ON_EVERY_FORK,
  SLOAD: { operands: 1, run: loadSlot },
  SSTORE: { operands: 2, run: storeSlot },
  BALANCE: inspecting(false, ({ fields }) => fields.balance),
  EXTCODESIZE: inspecting(true, (account) => {
    const code = ordinaryCodeOf(account, 0n)
    return code && BigInt(code.length)
  }),
  EXTCODEHASH: inspecting(true, (account) =>
    account.isEmpty ? 0n : ordinaryCodeOf(account, 0n) && BigInt(account.fields.code.hash),
  ),
  CALL: { operands: 7, run: (frame, fee) => startCall(frame, 'call', fee) },
  DELEGATECALL: { operands: 6, run: (frame, fee) => startCall(frame, 'delegate', fee) },
  STATICCALL: { operands: 6, run: (frame, fee) => startCall(frame, 'static', fee) },
}

export type Shortcuts = readonly (Shortcut | undefined)[]

const tables = new WeakMap<Rules, Record<'all' | 'stateless', Shortcuts>>()

/** By opcode. While EthereumJS is recording accesses, it must make them all itself. */
export function shortcutsFor(rules: Rules, recordsAccesses: boolean): Shortcuts {
  let table = tables.get(rules)
  if (!table) {
    const byOpcode = (named: typeof ON_EVERY_FORK) =>
      rules.opcodes.opcodeMap.map(({ opcodeInfo }) => named[opcodeInfo.fullName])
    table = { all: byOpcode(ON_CLASSIC_FORKS), stateless: byOpcode(ON_EVERY_FORK) }
    tables.set(rules, table)
  }
  return rules.isClassic && !recordsAccesses ? table.all : table.stateless
}

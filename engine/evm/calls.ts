import type { Hex } from '../../schemas/primitives.ts'
import { ARBITRUM_PRECOMPILES } from './arbitrum.ts'
import { NO_BYTES } from './bytes.ts'
import { deployedProgramFor } from './compiler/cache.ts'
import type { Context } from './context.ts'
import { endOf, Frame } from './frame.ts'
import { type Account, NO_CODE } from './state.ts'

const MAX_BALANCE = 2n ** 256n - 1n
/** EthereumJS answers the later ones with a promise. */
const LAST_SYNCHRONOUS_PRECOMPILE = 9n

export const isPrecompile = ({ world, arbitrum }: Context, address: Hex): boolean =>
  world.rules.precompiles.has(address) || (arbitrum !== undefined && ARBITRUM_PRECOMPILES.has(address))

/** The code of a loaded account, unless calling it is unusual: a delegation, foreign code, a balance past 2^256. */
export function ordinaryCodeOf({ fields }: Account, value: bigint): Uint8Array | undefined {
  const bytes = fields.code.bytes ?? NO_BYTES
  const isOrdinary =
    (bytes.length === 0 || bytes[0] !== 0xef) && (value === 0n || fields.balance + value <= MAX_BALANCE)
  return isOrdinary ? bytes : undefined
}

export function moveValue({ world }: Context, from: Account, to: Account, value: bigint): void {
  if (value !== 0n) world.state.credit(from, -value)
  world.payOrTouch(to, value)
}

export function accessCost({ context: { world } }: Frame, account: Account): number {
  const { warmAccess, coldAccount } = world.rules.prices
  return world.substate.isWarm(account) ? warmAccess : coldAccount
}

/** Starts an ordinary call that is sure to begin. One that fails at the door is left to EthereumJS. */
export function startCall(frame: Frame, kind: 'call' | 'delegate' | 'static', fee: number) {
  const { context, self } = frame
  const { state, substate, rules } = context.world
  const { prices } = rules
  const ranges = kind === 'call' ? 3 : 2
  const target = state.accountAt(frame.word(1))
  const value = kind === 'call' ? frame.word(2) : 0n
  const inputOffset = frame.size(ranges)
  const inputLength = frame.size(ranges + 1)
  const outputOffset = frame.size(ranges + 2)
  const outputLength = frame.size(ranges + 3)
  const memoryEnd = Math.max(endOf(inputOffset, inputLength), endOf(outputOffset, outputLength))
  let cost = fee + frame.growthCost(memoryEnd) + accessCost(frame, target) + (value === 0n ? 0 : prices.callValue)
  if (cost > frame.gas || frame.depth >= prices.callDepthLimit) return false
  if (value !== 0n && (frame.isStatic || self.fields.balance < value)) return false
  const isBuiltIn = isPrecompile(context, target.address)
  if (isBuiltIn && (kind === 'delegate' || target.word > LAST_SYNCHRONOUS_PRECOMPILE)) return false
  const pending = isBuiltIn ? state.load(target) : state.loadCode(target)
  if (pending) return pending
  if (isBuiltIn && target.fields.code !== NO_CODE) return false
  const code = ordinaryCodeOf(target, value)
  if (value !== 0n && target.isEmpty) cost += prices.callNewAccount
  if (!code || cost > frame.gas) return false

  const available = frame.gas - cost
  const passed = Math.min(frame.size(0), available - Math.floor(available / 64))
  const gas = passed + (value === 0n ? 0 : prices.callStipend)
  frame.growMemory(memoryEnd)
  frame.retire(ranges + 4, cost + passed)
  substate.warm(target)
  frame.outputOffset = outputOffset
  frame.outputLength = outputLength
  substate.checkpoint()
  if (kind !== 'delegate') moveValue(context, self, target, value)
  if (code.length === 0) {
    const ending = isBuiltIn
      ? runPrecompile(context, target, frame.readMemory(inputOffset, inputLength), gas)
      : { error: undefined, output: NO_BYTES, gas }
    finishCall(frame, { ...ending, refund: frame.refund, logsBefore: frame.logs.length, lifecycle: undefined })
    return true
  }
  const child = new Frame({
    context,
    program: deployedProgramFor(code, rules),
    self: kind === 'delegate' ? self : target,
    caller: kind === 'delegate' ? frame.caller : self,
    value: kind === 'delegate' ? frame.value : value,
    gas,
    isStatic: frame.isStatic || kind === 'static',
    depth: frame.depth + 1,
    refund: frame.refund,
    parent: frame,
  })
  child.borrowCalldata(frame.memoryAt(inputOffset, inputLength), inputLength)
  return child
}

function runPrecompile({ world }: Context, { address }: Account, input: Uint8Array, gas: number) {
  const { exceptionError, returnValue, executionGasUsed } = world.evm.callPrecompile(address, input, BigInt(gas))
  const error = exceptionError?.error
  return { error, output: error ? NO_BYTES : returnValue, gas: gas - Number(executionGasUsed) }
}

type Ending = Pick<Frame, 'error' | 'output' | 'gas' | 'refund' | 'logsBefore' | 'lifecycle'>

export function finishCall(frame: Frame, child: Ending): void {
  const { substate } = frame.context.world
  const { error, output, lifecycle } = child
  if (error) {
    substate.rollBack()
    frame.logs.length = child.logsBefore
  } else {
    substate.commit()
    frame.refund = child.refund
    if (lifecycle) frame.absorb(lifecycle)
  }
  frame.gas += child.gas
  frame.returnData = output
  const copied = Math.min(frame.outputLength, output.length)
  if (copied > 0) frame.writeMemory(frame.outputOffset, copied, output)
  frame.push(error ? 0n : 1n)
}

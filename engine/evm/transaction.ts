import type { Hex } from '../../schemas/primitives.ts'
import { admitFees, admitGas, admitToBlock, admitType, feeCapOf, maySend } from './admission.ts'
import { ARBITRUM_PRECOMPILES } from './arbitrum.ts'
import { after } from './awaitable.ts'
import { NO_BYTES } from './bytes.ts'
import { isPrecompile, moveValue, ordinaryCodeOf } from './calls.ts'
import { deployedProgramFor } from './compiler/cache.ts'
import { type Context, type Execution, outcomeOf } from './context.ts'
import { InvalidTransactionError } from './errors.ts'
import { execute } from './execute.ts'
import { Frame, MAX_FRAME_GAS } from './frame.ts'
import { ContextHeader } from './header.ts'
import type { Account } from './state.ts'
import type { Awaitable, BlockContext, Outcome, Transaction } from './types.ts'
import type { World } from './world.ts'

export type Leniency = { isCall: boolean; rejectContractSenders: boolean }

const NO_BLOBS: readonly Hex[] = []

/**
 * Runs one transaction on the world and leaves its changes there. EthereumJS's `runTx` costs many times what a
 * typical transaction does, so fees and nonces of the classic kinds are settled here; every other kind goes to it.
 */
export function runTransaction(
  world: World,
  transaction: Transaction,
  block: BlockContext,
  leniency: Leniency,
): Awaitable<Outcome> {
  const { state, rules } = world
  const { common } = rules
  const { from, to, data, authorizationList, blobVersionedHashes } = transaction
  const sender = state.account(from)
  const coinbase = state.account(block.coinbase)
  const pending = (leniency.rejectContractSenders ? state.loadCode(sender) : state.load(sender)) ?? state.load(coinbase)
  if (pending) return pending.then(() => runTransaction(world, transaction, block, leniency))

  admitType(transaction, common)
  if (!leniency.isCall) admitToBlock(transaction, sender.fields, block, common)
  if (!leniency.isCall && leniency.rejectContractSenders && !maySend(sender.fields.code.bytes ?? NO_BYTES, common)) {
    throw new InvalidTransactionError('SENDER_NOT_EOA', `${from} has code`)
  }
  const isFree = leniency.isCall && feeCapOf(transaction) === 0n
  const baseFee = isFree || !common.isActivatedEIP(1559) ? 0n : block.baseFee
  const context: Context = {
    world,
    header: new ContextHeader(block, common),
    origin: sender,
    gasPrice: admitFees(transaction, sender.fields, baseFee),
    blobHashes: blobVersionedHashes ?? NO_BLOBS,
    arbitrum: block.l1Number === undefined ? undefined : { l2Number: block.number, to: to ?? from, calldata: data },
  }
  if (!rules.isClassic || authorizationList || blobVersionedHashes) {
    return import('./libraryTransaction.ts').then(({ runInLibrary }) =>
      runInLibrary(context, transaction, { ...block, baseFee }),
    )
  }

  const { gas } = transaction
  const { intrinsic, floor } = admitGas(transaction, common)
  warmAtStart(context, transaction, coinbase)
  const { nonce, balance } = sender.fields
  state.update(sender, { nonce: nonce + 1n, balance: balance - gas * context.gasPrice })
  return after(runOutermost(context, transaction, gas - intrinsic), (execution) => {
    const spent = gas - execution.gasLeft
    const refundCap = execution.refund === 0n ? 0n : spent / common.param('maxRefundQuotient')
    const net = spent - (execution.refund < refundCap ? execution.refund : refundCap)
    const gasUsed = net > floor ? net : floor
    state.credit(sender, (gas - gasUsed) * context.gasPrice)
    world.payOrTouch(coinbase, gasUsed * (context.gasPrice - baseFee))
    removeTheDead(world, execution)
    return outcomeOf(execution, spent, gasUsed)
  })
}

function runOutermost(context: Context, transaction: Transaction, gas: bigint): Awaitable<Execution> {
  const { world, origin } = context
  const { to, value, data } = transaction
  if (!to || world.compile === 'never' || gas > MAX_FRAME_GAS || isPrecompile(context, to)) {
    return world.evm.execute(context, transaction, gas)
  }
  const self = world.state.account(to)
  const pending = world.state.loadCode(self)
  if (pending) return pending.then(() => runOutermost(context, transaction, gas))
  const code = ordinaryCodeOf(self, value)
  if (!code) return world.evm.execute(context, transaction, gas)

  world.substate.checkpoint()
  moveValue(context, origin, self, value)
  if (code.length === 0) {
    return { error: undefined, gasLeft: gas, refund: 0n, output: NO_BYTES, logs: [], lifecycle: undefined }
  }
  const frame = new Frame({
    context,
    program: deployedProgramFor(code, world.rules),
    self,
    caller: origin,
    value,
    gas: Number(gas),
    isStatic: false,
    depth: 0,
    refund: 0,
    parent: undefined,
  })
  frame.copyCalldata(data)
  return after(execute(frame), () => {
    const { error, output, logs } = frame
    if (error) world.substate.rollBack()
    const refund = error ? 0n : BigInt(frame.refund)
    return { error, gasLeft: BigInt(frame.gas), refund, output, logs, lifecycle: error ? undefined : frame.lifecycle }
  })
}

function warmAtStart({ world, origin, arbitrum }: Context, { to, accessList }: Transaction, coinbase: Account): void {
  const { state, substate, rules } = world
  substate.precompiles = rules.precompiles
  substate.keepWarm(origin)
  if (to) substate.keepWarm(state.account(to))
  if (rules.common.isActivatedEIP(3651)) substate.keepWarm(coinbase)
  if (arbitrum) for (const address of ARBITRUM_PRECOMPILES) substate.keepWarm(state.account(address))
  for (const { address, storageKeys } of accessList ?? []) {
    const account = state.account(address)
    substate.keepWarm(account)
    for (const key of storageKeys) substate.keepWarm(account.slot(BigInt(key)))
  }
}

function removeTheDead({ state, substate, rules }: World, { lifecycle }: Execution): void {
  for (const address of lifecycle?.destroyed.keys() ?? []) {
    if (rules.common.isActivatedEIP(6780) && !lifecycle?.created.has(address)) continue
    const account = state.account(address)
    state.wipeStorage(account)
    state.remove(account)
  }
  substate.removeTouchedEmpties()
}

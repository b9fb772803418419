import { rulesOf } from './rules.ts'
import { codeOf } from './state.ts'
import { runTransaction } from './transaction.ts'
import type { BlockContext, Machine, MachineOptions, Outcome, Transaction } from './types.ts'
import { World } from './world.ts'

/** A machine over a source. It is cheap enough to make one for each call. */
export function createMachine(options: MachineOptions): Machine {
  const { chainId, hardfork, source, compile, watch, rejectContractSenders = false } = options
  const world = new World(rulesOf({ chainId, hardfork }), source, watch ? 'never' : compile)
  watch?.(world.evm)
  const { state, substate } = world
  const { history } = state
  let isRunning = false

  function assertIdle(): void {
    if (isRunning) throw new Error('A machine runs one thing at a time. Wait for its last call to settle.')
  }

  async function run(transaction: Transaction, block: BlockContext, isCall: boolean): Promise<Outcome> {
    assertIdle()
    isRunning = true
    const start = history.mark()
    let keeps = false
    try {
      const running = runTransaction(world, transaction, block, { isCall, rejectContractSenders })
      const outcome = running instanceof Promise ? await running : running
      keeps = !isCall
      return outcome
    } finally {
      if (!keeps) history.revert(start)
      substate.abandon()
      isRunning = false
    }
  }

  return {
    state: state.view(),
    transact: (transaction, block) => run(transaction, block, false),
    call: (transaction, block) => run(transaction, block, true),
    async setAccount(address, { nonce, balance, code }) {
      const account = state.account(address)
      await state.load(account)
      assertIdle()
      state.update(account, { nonce, balance, code: code && codeOf(code) })
    },
    async setSlot(address, key, value) {
      const account = state.account(address)
      await state.load(account)
      assertIdle()
      state.putSlot(account.slot(key), value)
    },
    mark: () => history.mark(),
    revert(mark) {
      assertIdle()
      history.revert(mark)
    },
    stateAt: (mark) => state.view(mark),
    writesSince: (mark) => state.writesSince(mark),
    forgetBefore: (mark) => history.forgetBefore(mark),
  }
}

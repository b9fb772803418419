import { Common, Mainnet } from '@ethereumjs/common'
import { paramsTx } from '@ethereumjs/tx'
import { createVM as createStockVm, type VM } from '@ethereumjs/vm'
import { NO_BYTES, wordToHex } from '../evm/bytes.ts'
import { customCrypto, loadKzg } from '../evm/crypto.ts'
import { ContextHeader } from '../evm/header.ts'
import { blockOf, type LibraryBlock, vmOf } from '../evm/libraryTransaction.ts'
import { rulesOf } from '../evm/rules.ts'
import { codeOf, type State } from '../evm/state.ts'
import { World as EvmWorld } from '../evm/world.ts'
import { FORKS } from './forks.ts'
import type { Stage } from './stage.ts'
import type { LabTransaction } from './transaction.ts'
import type { World } from './world.ts'

/** The EIPs that EthereumJS takes as additions to an earlier fork. */
const PLAIN_ADDITIONS = [7708, 7843, 7883, 7928, 7951, 7976]

export type LabVm = {
  vm: VM
  state: State
  block: LibraryBlock
  /** To be called before each transaction or bare call. */
  begin(call: Pick<LabTransaction, 'from' | 'to' | 'data'>): void
}

/** A VM for one run. All that is costly about a fork is shared beneath it, so no state is ever reused. */
export async function createLabVm(stage: Stage, overlay: World, { showsAccesses = false } = {}): Promise<LabVm> {
  const { rules, chainId, source, block } = stage
  const isPlain = rules.added.every((eip) => PLAIN_ADDITIONS.includes(eip))
  const eips = isPlain ? rules.added : []
  const hardfork = rules.nitroRuleSet ?? FORKS[rules.fork].hardfork
  const world = new EvmWorld(rulesOf({ chainId, hardfork, eips }), source)
  const { state, substate, evm } = world
  const vm = isPlain ? vmOf(world) : await createAmendedVm(stage, world)
  // The library copies the whole block access list at every call frame, which is wasted unless the list is shown.
  if (vm.evm.blockLevelAccessList && !showsAccesses) vm.evm.blockLevelAccessList.checkpoint = () => {}
  for (const [address, { nonce, balance, code, storage = [] }] of overlay) {
    const account = state.account(address)
    await state.load(account)
    state.update(account, { nonce, balance, code: code && codeOf(code) })
    for (const [slot, value] of storage) state.putSlot(account.slot(slot), value)
  }

  const header = new ContextHeader(block, vm.common)
  return {
    vm,
    state,
    block: blockOf(header),
    begin({ from, to = wordToHex(0n, 20), data = NO_BYTES }) {
      substate.reset()
      if (block.l1Number === undefined) return
      const arbitrum = { l2Number: block.number, to, calldata: data }
      evm.adopt({ world, header, origin: state.account(from), gasPrice: 0n, blobHashes: [], arbitrum })
    },
  }
}

/**
 * EthereumJS runs the other EIPs on an earlier fork only if that fork is redefined to include them. Our own EVM knows
 * forks by name, so these take the stock one, over our state.
 */
async function createAmendedVm({ rules: { fork, added }, chainId }: Stage, { evm }: EvmWorld): Promise<VM> {
  const { hardfork, activatedEips } = FORKS[fork]
  // Its EIP-2780 reads the price of new state even without EIP-8037, which brings that price.
  const params = added.includes(8037) ? undefined : { stateBytesPerNewAccount: 0, costPerStateByte: 0 }
  const customHardforks = { [hardfork]: { eips: [...activatedEips, ...added], params } }
  const chain = { ...Mainnet, chainId, customHardforks }
  const common = new Common({ chain, hardfork, params: paramsTx, customCrypto })
  if (common.isActivatedEIP(4844)) await loadKzg()
  return createStockVm({ common, stateManager: evm.stateManager, blockchain: evm.blockchain })
}

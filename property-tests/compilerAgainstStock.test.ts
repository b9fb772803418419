import { createBlock } from '@ethereumjs/block'
import { Common, Mainnet } from '@ethereumjs/common'
import { createLegacyTx } from '@ethereumjs/tx'
import { Account, bigIntToUnpaddedBytes, createAddressFromString } from '@ethereumjs/util'
import { createVM, runTx, type VM } from '@ethereumjs/vm'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { fromHex, wordToHex } from '../engine/evm/bytes.ts'
import { fromLibraryLog } from '../engine/evm/libraryValues.ts'
import { commonOf } from '../engine/evm/rules.ts'
import { HARDFORKS } from '../engine/evm/types.ts'
import { scenes } from './compiler/programs.ts'
import { accountsIn, BLOCK, observe, type Scene, SENDER, sourceOf, transactionOf, vmFor } from './compiler/scene.ts'
import { assertProperty } from './seeded.ts'

// The other properties compare two ways of running on our state. Here the oracle shares nothing with us.

async function stockVm(scene: Scene): Promise<VM> {
  const vm = await createVM({ common: new Common({ chain: Mainnet, hardfork: scene.hardfork }) })
  vm.blockchain.getBlock = async (number) => {
    const hash = await sourceOf(scene).blockHash(BigInt(number))
    return { hash: () => fromHex(hash) }
  }
  return vm
}

async function runOn(vm: VM, scene: Scene, reportAccessList: boolean) {
  for (const [hex, { nonce, balance, code, slots }] of accountsIn(scene)) {
    const address = createAddressFromString(hex)
    await vm.stateManager.putAccount(address, new Account(nonce, balance))
    await vm.stateManager.putCode(address, code)
    for (const [key, value] of slots) {
      await vm.stateManager.putStorage(address, fromHex(wordToHex(key)), bigIntToUnpaddedBytes(value))
    }
  }
  const common = commonOf({ chainId: 1, hardfork: scene.hardfork })
  const { number, timestamp, gasLimit, coinbase, prevRandao, baseFee } = BLOCK
  const randomness = common.isActivatedEIP(4399) ? { mixHash: wordToHex(prevRandao) } : { difficulty: prevRandao }
  const fee = common.isActivatedEIP(1559) ? { baseFeePerGas: baseFee } : {}
  const header = { number, timestamp, gasLimit, coinbase, ...randomness, ...fee }
  const block = createBlock({ header }, { common, skipConsensusFormatValidation: true })
  const { gas, ...fields } = transactionOf(scene)
  const tx = createLegacyTx({ ...fields, gasLimit: gas }, { common, freeze: false })
  tx.getSenderAddress = () => createAddressFromString(SENDER)
  const { execResult, receipt, totalGasSpent, txStateGas, accessList } = await runTx(vm, {
    tx,
    block,
    reportAccessList,
  })
  return {
    receipt,
    totalGasSpent,
    txStateGas,
    accessList,
    error: execResult.exceptionError?.error,
    output: execResult.returnValue,
    finalStack: execResult.runState?.stack.getStack(),
    blockAccessList: vm.evm.blockLevelAccessList?.toJSON(),
    root: await vm.stateManager.getStateRoot(),
  }
}

test.each(HARDFORKS)('our VM and our machine agree with stock EthereumJS on its own trie on %s', async (hardfork) => {
  await assertProperty(
    fc.property(scenes(hardfork), fc.boolean(), async (scene, reportAccessList) => {
      const stock = await runOn(await stockVm(scene), scene, reportAccessList)
      const source = { ...sourceOf(scene), account: () => undefined, slot: () => 0n }
      const ours = vmFor(scene, 'always', source)
      expect(await runOn(ours, scene, reportAccessList)).toEqual(stock)
      const { outcomes } = await observe(scene, 'always')
      expect(outcomes).toMatchObject([
        { gasUsed: stock.totalGasSpent, returnData: stock.output, logs: stock.receipt.logs.map(fromLibraryLog) },
      ])
    }),
    { numRuns: 15 },
  )
})

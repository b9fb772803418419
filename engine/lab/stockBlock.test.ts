import { createBlock } from '@ethereumjs/block'
import { Common, Mainnet } from '@ethereumjs/common'
import { createLegacyTx } from '@ethereumjs/tx'
import { Account } from '@ethereumjs/util'
import { createVM, runBlock as runStockBlock } from '@ethereumjs/vm'
import { pad } from 'viem'
import { expect, test } from 'vitest'
import { fromHex, toHex } from '../evm/bytes.ts'
import { toAddress } from '../evm/libraryValues.ts'
import { generateArtifact } from './generateArtifact.ts'
import { runBlock } from './runBlock.ts'

const [ALICE, CONTRACT, COINBASE] = ['0x0a11ce', '0xc0de', '0xc1'].map((low) => pad(low, { size: 20 }))
const BALANCE = 10n ** 18n

test.each([
  ['counts, and logs', '0x5f546001015f555f5fa0'],
  ['writes and reverts', '0x6001600155600254505f5ffd'],
  ['reads other accounts in a hot loop', '0x6103e85b610b0b3150610b0c3b50610b0d3f504750600154506001900380600357'],
  ['pays and creates', '0x5f5f5f5f6007610b0b5af16460015ff3005f526005601b5ff0'],
  ['destroys itself', '0x610b0bff'],
])("the access list and roots of a block that %s are those of EthereumJS's runBlock", async (_, code) => {
  const common = new Common({ chain: Mainnet, hardfork: 'amsterdam' })
  const vm = await createVM({ common })
  for (const address of [ALICE, CONTRACT])
    await vm.stateManager.putAccount(toAddress(address), new Account(0n, BALANCE))
  await vm.stateManager.putCode(toAddress(CONTRACT), fromHex(code))
  const options = { common, freeze: false }
  const block = createBlock(
    {
      header: { number: 1, timestamp: 1, gasLimit: 30_000_000, baseFeePerGas: 1, coinbase: COINBASE },
      transactions: [0, 1].map((nonce) =>
        createLegacyTx({ nonce, to: CONTRACT, value: 3, gasLimit: 1e6, gasPrice: 10 }, options),
      ),
      withdrawals: [{ index: 0, validatorIndex: 0, address: CONTRACT, amount: 2 }],
    },
    options,
  )
  for (const tx of block.transactions) tx.getSenderAddress = () => toAddress(ALICE)
  const skips = { skipBlockValidation: true, skipHeaderValidation: true, skipHardForkValidation: true }
  const stock = await runStockBlock(vm, { block, generate: true, ...skips })

  const input = {
    accounts: [{ address: ALICE, balance: `${BALANCE}` }],
    transactions: Array(2).fill({ from: ALICE, to: CONTRACT, value: '3', code }),
    withdrawals: [{ address: CONTRACT, amount: '2' }],
  }
  const accesses = stock.blockLevelAccessList
  expect(await generateArtifact(input)).toMatchObject({ bal: accesses.toJSON(), hash: toHex(accesses.hash()) })
  const { roots } = await runBlock({ ...input, explain: ['roots'] })
  expect(roots).toMatchObject({ stateRoot: toHex(stock.stateRoot), receiptsRoot: toHex(stock.receiptsRoot) })
})

import { createBlock } from '@ethereumjs/block'
import { Common, Mainnet } from '@ethereumjs/common'
import { createLegacyTx, getEip2780RecipientRegularGas } from '@ethereumjs/tx'
import { bytesToHex, createAccount, createAddressFromString, hexToBytes } from '@ethereumjs/util'
import { createVM, runBlock as runStockBlock } from '@ethereumjs/vm'
import * as fc from 'fast-check'
import { pad, toHex } from 'viem'
import { expect, test } from 'vitest'
import { assertProperty } from '../../property-tests/seeded.ts'
import { ForkId, type RunBlockInput } from '../../schemas/lab.ts'
import { FORKS } from './forks.ts'
import { runBlock } from './runBlock.ts'

const addressOf = (id: number) => pad(toHex(id), { size: 20 })
const SENDERS = [0xa1, 0xa2]
const CONTRACTS = [0xd1, 0xd2]
// Besides those: the coinbase, the identity precompile and an account that does not exist.
const TARGETS = [...SENDERS, ...CONTRACTS, 0xc1, 0x04, 0xee]

const push = (byte: number) => `60${toHex(byte, { size: 1 }).slice(2)}`
const small = fc.nat(2).map(push)
const target = fc.constantFrom(...TARGETS).map(push)
const join = (...parts: (string | fc.Arbitrary<string>)[]) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((hex) => hex.join(''))

/** Each leaves one word, which the program then logs, so that the result shows whatever the EVM saw. */
const observation = fc.oneof(
  fc.constantFrom('32', '33', '34', '3a', '41', '42', '43', '44', '45', '46', '47', '5a', '600040'),
  join(small, '54'),
  join(target, fc.constantFrom('31', '3b', '3f')),
  join('6000808080', small, target, '61c350f1'),
  join('6000808080', target, '61c350', fc.constantFrom('f4', 'fa')),
  join(fc.constantFrom('6130ff', '613400', '6130fe'), '6000526002601e', small, 'f0'),
)
const statement = fc.oneof(
  { weight: 8, arbitrary: join(observation, '600080a1') },
  { weight: 5, arbitrary: join(small, small, '55') },
  // Opcodes that only some forks have.
  { weight: 1, arbitrary: join(fc.constantFrom('48', '4a', '4b', '5f', '60005c', '60011e'), '600080a1') },
)
const ending = fc.oneof(fc.constantFrom('', '', '60206000f3', '60016000fd', 'fe'), join(target, 'ff'))
const program = join(
  '0x',
  fc.array(statement, { maxLength: 6, size: 'max' }).map((parts) => parts.join('')),
  ending,
)

const mostly = <T>(usual: T, ...rare: T[]) =>
  fc.oneof({ weight: 6, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: fc.constantFrom(...rare) })

const blockInput = fc.record({
  accounts: fc.tuple(
    ...SENDERS.map((id) =>
      fc.record({
        address: fc.constant(addressOf(id)),
        balance: mostly('1000000000000', '10100000'),
        nonce: mostly('0', '7'),
      }),
    ),
    ...CONTRACTS.map((id) =>
      fc.record({
        address: fc.constant(addressOf(id)),
        balance: mostly('100', '0'),
        nonce: mostly('1', '0'),
        code: program,
        storage: fc.subarray([0, 1, 2].map((slot) => ({ slot: pad(toHex(slot)), value: '0x01' }))),
      }),
    ),
  ),
  transactions: fc.array(
    fc.record({
      from: fc.constantFrom(...SENDERS).map(addressOf),
      to: fc.oneof(fc.constantFrom(...CONTRACTS), fc.constantFrom(...TARGETS)).map(addressOf),
      value: fc.constantFrom('0', '3'),
      data: fc.uint8Array({ max: 1, maxLength: 40 }).map((bytes) => bytesToHex(bytes)),
      gasLimit: mostly('1000000', '15000', '23000', '40000', '130000', '16777217', '30000000'),
    }),
    { minLength: 1, maxLength: 4 },
  ),
  header: fc.record({ number: fc.integer({ min: 1, max: 999 }).map(String), timestamp: fc.nat().map(String) }),
})

/** The same block on an untouched EthereumJS: Merkle state, its interpreter and its own `runBlock`. */
async function runOnStock({ accounts, transactions, header }: RunBlockInput, hardfork: string, eips: number[]) {
  const common = new Common({ chain: Mainnet, hardfork, eips })
  const vm = await createVM({ common })
  const nonces = new Map<string, bigint>()
  for (const { address, balance, nonce, code, storage = [] } of accounts) {
    const at = createAddressFromString(address)
    nonces.set(address, BigInt(nonce))
    await vm.stateManager.putAccount(at, createAccount({ balance: BigInt(balance), nonce: BigInt(nonce) }))
    if (code) await vm.stateManager.putCode(at, hexToBytes(code))
    for (const { slot, value } of storage) await vm.stateManager.putStorage(at, hexToBytes(slot), hexToBytes(value))
  }
  const block = createBlock(
    {
      header: {
        number: BigInt(header.number),
        timestamp: BigInt(header.timestamp),
        gasLimit: 30_000_000n,
        coinbase: addressOf(0xc1),
        baseFeePerGas: hardfork === 'berlin' ? undefined : 1n,
      },
    },
    { common, freeze: false },
  )
  try {
    for (const { from, to, value, data, gasLimit } of transactions) {
      const nonce = nonces.get(from)
      nonces.set(from, nonce + 1n)
      const fields = { nonce, to, data, value: BigInt(value), gasLimit: BigInt(gasLimit), gasPrice: 10n }
      const tx = createLegacyTx(fields, { common, freeze: false })
      const intrinsicGas = tx.getIntrinsicGas() - (from === to ? getEip2780RecipientRegularGas(tx) : 0n)
      tx.getSenderAddress = () => createAddressFromString(from)
      tx.getIntrinsicGas = () => intrinsicGas
      block.transactions.push(tx)
    }
    const options = { block, generate: true, skipBlockValidation: true, skipHardForkValidation: true }
    const { gasUsed, results } = await runStockBlock(vm, options)
    return {
      gasUsed: `${gasUsed}`,
      transactions: results.map(({ execResult, totalGasSpent, txRegularGas, txStateGas, receipt }) => ({
        gasUsed: `${totalGasSpent}`,
        txRegularGas: txRegularGas?.toString(),
        txStateGas: txStateGas?.toString(),
        error: execResult.exceptionError?.error ?? null,
        returnValue: bytesToHex(execResult.returnValue),
        logs: receipt.logs.map(([address, topics, data]) => ({
          address: bytesToHex(address),
          topics: topics.map(bytesToHex),
          data: bytesToHex(data),
        })),
      })),
    }
  } catch (error) {
    expect(error.message).toMatch(/INTRINSIC_GAS_TOO_LOW|enough funds|higher gas limit than the block|EIP-7825/)
    return { gasUsed: '0', transactions: [] }
  }
}

const RULES: [ForkId, number[]][] = [
  ...ForkId.options.map((fork): [ForkId, number[]] => [fork, []]),
  ['pectra', [7708, 7843, 7883, 7928, 7951, 7976]],
]

test.each(RULES)('on %s with %j a block runs, or is refused, as on stock EthereumJS', async (fork, eips) => {
  const property = fc.property(blockInput, async (input) => {
    const { gasUsed, transactions } = await runBlock({ ...input, fork: { baseHardfork: fork, eips } })
    const observed = transactions.map(({ gasUsed, txRegularGas, txStateGas, error, returnValue, logs = [] }) => ({
      gasUsed,
      txRegularGas,
      txStateGas,
      error,
      returnValue,
      logs,
    }))
    expect({ gasUsed, transactions: observed }).toEqual(await runOnStock(input, FORKS[fork].hardfork, eips))
  })
  await assertProperty(property, { numRuns: 25 })
})

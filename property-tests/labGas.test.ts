import * as fc from 'fast-check'
import { bytesToHex, pad, toHex } from 'viem'
import { privateKeyToAccount } from 'viem/accounts'
import { expect, test } from 'vitest'
import { RUNNABLE_EIPS } from '../engine/lab/eips.ts'
import { isBefore } from '../engine/lab/forks.ts'
import { generateArtifact } from '../engine/lab/generateArtifact.ts'
import { hasEip, parseRules } from '../engine/lab/rules.ts'
import { runBlock } from '../engine/lab/runBlock.ts'
import { runTransaction } from '../engine/lab/runTransaction.ts'
import { ForkId } from '../schemas/lab.ts'
import { assemble, op } from './compiler/assemble.ts'
import { assertProperty, weighted } from './seeded.ts'

const toAddress = (index: number) => pad(toHex(0xabc000 + index), { size: 20 })
const CALLEE = toAddress(99)
const GAS_LIMIT = 2_000_000
const DEPLOYED_BYTES = 40
const MAX_TRANSACTIONS = 2

const authorities = await Promise.all(
  Array.from({ length: 2 * MAX_TRANSACTIONS }, async (_, index) => {
    const account = privateKeyToAccount(pad(toHex(index + 1)))
    const { r, s, yParity } = await account.signAuthorization({ chainId: 1, address: CALLEE, nonce: 0 })
    const authorization = { chainId: '0x1', address: CALLEE, nonce: '0x0', yParity: toHex(yParity), r, s }
    return { address: account.address, authorization }
  }),
)

/** Slots 1 and 2 of each recipient start non-zero, so these statements set, rewrite, clear and restore storage. */
const statement = weighted(
  [5, fc.tuple(fc.bigInt(0n, 2n), fc.bigInt(0n, 1n)).map(([slot, value]) => op('SSTORE', slot, value))],
  [1, fc.bigInt(0n, 2n).map((slot) => [op('SLOAD', slot), 'POP'])],
  [1, fc.bigInt(0n, 2000n).map((length) => op('LOG0', 0n, length))],
  [1, fc.constant([op('CALL', 5000n, BigInt(CALLEE), 0n, 0n, 0n, 0n, 0n), 'POP'])],
)
const ENDINGS = {
  return: op('RETURN', 0n, BigInt(DEPLOYED_BYTES)),
  revert: op('REVERT', 0n, 0n),
  halt: Uint8Array.of(0xfe),
}
const byteCount = fc.constantFrom(0, 0, 1, 100, 700, 4000)
const transactionSpec = fc.record({
  kind: fc.constantFrom('call', 'accessList', 'authorizations', 'creation', 'self'),
  statements: fc.array(statement, { maxLength: 4 }),
  ending: fc.constantFrom('return', 'return', 'return', 'revert', 'halt'),
  zeroBytes: byteCount,
  nonZeroBytes: byteCount,
  value: fc.constantFrom('0', '7'),
  storageKeyCount: fc.nat(2),
})

/** Each transaction has its own accounts, so it costs the same alone and in a block. */
function buildTransaction(spec, index: number, has) {
  const { kind, statements, ending, zeroBytes, nonZeroBytes, value, storageKeyCount } = spec
  const [from, contract] = [toAddress(2 * index), toAddress(2 * index + 1)]
  const code = bytesToHex(assemble(statements, ENDINGS[ending]))
  const padding = '00'.repeat(zeroBytes) + 'ab'.repeat(nonZeroBytes)
  const [existingAuthority, newAuthority] = authorities.slice(2 * index)
  const storageKeys = Array.from({ length: storageKeyCount }, (_, slot) => pad(toHex(slot)))
  const transaction = {
    from,
    value,
    gasLimit: `${GAS_LIMIT}`,
    data: (kind === 'creation' ? code : '0x') + padding,
    ...(kind !== 'creation' && { to: kind === 'self' ? from : contract }),
    ...(kind === 'accessList' && { accessList: [{ address: contract, storageKeys }] }),
    ...(kind === 'authorizations' &&
      has(7702) && { authorizationList: [existingAuthority.authorization, newAuthority.authorization] }),
  }
  const storage = ['01', '02'].map((slot) => ({ slot, value: '01' }))
  const accounts = [
    { address: contract, code, storage },
    { address: existingAuthority.address },
    { address: CALLEE, code: '0x600160020100' },
  ]
  return { transaction, accounts }
}

/** The intrinsic parts and the calldata floor, from the constants of the EIPs. */
function computeIntrinsicGas({ from, to, value, data, accessList = [], authorizationList = [] }, has) {
  const bytes = Buffer.from(data.slice(2), 'hex')
  const tokens = bytes.reduce((count, byte) => count + (byte === 0 ? 1 : 4), 0)
  const keyCount = accessList.flatMap(({ storageKeys }) => storageKeys).length
  const accessListTokens = has(7981) ? 4 * (20 * accessList.length + 32 * keyCount) : 0
  const [addressGas, keyGas] = has(8038) ? [2900, 2000] : [2400, 1900]
  const accessListGas = addressGas * accessList.length + keyGas * keyCount + 16 * accessListTokens
  const initCodeGas = !to && has(3860) ? 2 * Math.ceil(bytes.length / 32) : 0
  const paysRecipient = has(2780) && to && to !== from
  const parts = {
    base: has(2780) ? 12_000 : 21_000,
    creation: to ? 0 : has(8038) ? 12_000 : 32_000,
    recipient: paysRecipient ? 3000 : 0,
    value: paysRecipient && value !== '0' ? 6000 : 0,
    calldata: 4 * tokens + initCodeGas + accessListGas + (has(8037) ? 0 : 25_000 * authorizationList.length),
    auth: has(8037) ? 7816 * authorizationList.length : 0,
  }
  const floorBase = parts.base + (has(2780) ? parts.creation + parts.recipient + parts.value : 0)
  const floorData = has(7976) ? 16 * (4 * bytes.length + accessListTokens) : 10 * tokens
  return { parts, intrinsic: sum(Object.values(parts)), floor: has(7623) ? floorBase + floorData : 0 }
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0)

/** An EIP-3155 `gasCost` includes the gas that a call forwards, which the callee's first step shows. */
const sumStepCosts = (trace) =>
  sum(trace.map(({ gasCost, gas, depth }, index) => gasCost - (depth > trace[index - 1]?.depth ? gas : 0)))

async function computeExpectedGas({ transaction, accounts }, ending: string, fork, has) {
  const { parts, intrinsic, floor } = computeIntrinsicGas(transaction, has)
  const { trace } = await generateArtifact({ kind: 'trace', transactions: [transaction], accounts, fork })
  const authorizationCount = transaction.authorizationList?.length ?? 0
  const depositGas = has(8037) ? 6 * Math.ceil(DEPLOYED_BYTES / 32) : 200 * DEPLOYED_BYTES
  // Under EIP-8037 one authority is a new account of 120 bytes, and each delegation takes 23, at 1530 gas a byte.
  const authorityStateGas = has(8037) && authorizationCount > 0 ? (120 + 2 * 23) * 1530 : 0
  const execution =
    ending === 'halt' && trace.length > 0
      ? GAS_LIMIT - intrinsic - authorityStateGas
      : sumStepCosts(trace) +
        (!transaction.to && ending === 'return' ? depositGas : 0) +
        (has(8037) ? 9000 * authorizationCount : 0)

  const gross = intrinsic + execution
  const refundCounter = (ending === 'return' ? (trace.at(-1)?.refund ?? 0) : 0) + (authorizationCount > 0 ? 12_500 : 0)
  // Under EIP-8037 `total` is `txRegularGas`, which no refund lowers.
  const cappedRefund = has(8037) ? 0 : Math.min(refundCounter, Math.floor(gross / (has(3529) ? 5 : 2)))
  const total = Math.max(gross - cappedRefund, floor)
  const variableParts =
    floor >= gross - cappedRefund && floor > intrinsic
      ? { calldata: 0, floorUplift: floor - (intrinsic - parts.calldata), execution: 0 }
      : { floorUplift: 0, execution: Math.max(0, total - intrinsic) }
  const expected = { total, ...parts, ...variableParts }
  return Object.fromEntries(Object.entries(expected).map(([part, gas]) => [part, `${gas}`]))
}

test.each(ForkId.options)(
  'regularGas on %s equals the intrinsic formula plus the traced step costs',
  async (baseHardfork) => {
    const optionalEips = RUNNABLE_EIPS.filter(({ earliestFork }) => !isBefore(baseHardfork, earliestFork))
    const eipLists = weighted(
      [1, fc.constant([])],
      [
        1,
        fc.subarray(
          optionalEips.map(({ eip }) => eip),
          { maxLength: 3 },
        ),
      ],
    )
    const specLists = fc.array(transactionSpec, { minLength: 1, maxLength: MAX_TRANSACTIONS })
    await assertProperty(
      fc.property(eipLists, specLists, async (eips, specs) => {
        const fork = { baseHardfork, eips }
        const has = (eip: number) => hasEip(parseRules(fork), eip)
        const cases = specs.map((spec, index) => buildTransaction(spec, index, has))
        const expected = await Promise.all(
          cases.map((each, index) => computeExpectedGas(each, specs[index].ending, fork, has)),
        )
        const accounts = cases.flatMap((each) => each.accounts)
        const block = await runBlock({ transactions: cases.map((each) => each.transaction), accounts, fork })
        expect(block.transactions.map(({ regularGas }) => regularGas)).toEqual(expected)
        expect((await runTransaction({ ...cases[0].transaction, accounts, fork })).regularGas).toEqual(expected[0])
      }),
      { numRuns: 30 },
    )
  },
)

const CALL = { from: toAddress(0), to: toAddress(1), data: `0x${'ab'.repeat(100)}` }
const PRAGUE = { baseHardfork: 'prague' }
const ONE_SLOT = [{ address: CALL.to, storage: [{ slot: '00', value: '01' }] }]

const AT_FLOOR = { total: '25000', calldata: '0', floorUplift: '4000', execution: '0' }

test.each([
  [
    'is lower than the cost',
    { code: '0x600160005500' },
    { total: '44706', calldata: '1600', floorUplift: '0', execution: '22106' },
  ],
  ['is higher than the cost', { code: '0x600100' }, AT_FLOOR],
  ['limits a refund', { code: '0x600060005500', accounts: ONE_SLOT }, AT_FLOOR],
])('the breakdown of a call whose calldata floor %s', async (_, fields, expected) => {
  const { regularGas } = await runTransaction({ ...CALL, ...fields, fork: PRAGUE })
  expect(regularGas).toMatchObject(expected)
})

test('authorizations that run out of gas under EIP-8037 consume the whole gas limit', async () => {
  const { from, to } = CALL
  const result = await runTransaction({
    from,
    to,
    gasLimit: '30000',
    authorizationList: [authorities[0].authorization],
  })
  expect(result).toMatchObject({
    error: 'out of gas',
    regularGas: { total: '30000', auth: '7816', floorUplift: '0', execution: `${30_000 - 15_000 - 7816}` },
  })
})

test('gas in the EIP-8037 reservoir is not counted as execution', async () => {
  const { regularGas } = await runTransaction({ ...CALL, code: '0x600160005500', gasLimit: '20000000' })
  expect(regularGas).toMatchObject({ calldata: '1600', floorUplift: '0', execution: '12106' })
})

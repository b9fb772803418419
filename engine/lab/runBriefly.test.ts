import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { assertProperty } from '../../property-tests/seeded.ts'
import { ForkId } from '../../schemas/lab.ts'
import { runBytecodeBriefly, runTransactionBriefly } from './runBriefly.ts'
import { runBytecode } from './runBytecode.ts'
import { runTransaction } from './runTransaction.ts'

const anyByte = fc.noBias(fc.nat(255)).map((byte) => byte.toString(16).padStart(2, '0'))
/** Seven small operands, then any opcode, or one whose price or outcome depends on the gas that is left. */
const anyStatement = fc
  .tuple(
    fc.array(fc.constantFrom('6000', '6001', '6004', '6020', '61ffff'), { minLength: 7, maxLength: 7 }),
    fc.oneof(
      anyByte,
      fc.constantFrom('52', '54', '55', '5a', 'a1', 'f0', 'f1', 'f3', 'fa', 'fd', 'ff', 'e6605a', 'e6805a'),
    ),
  )
  .map(([operands, opcode]) => operands.join('') + opcode)

test('whatever a brief run answers is what the run with all its gas answers', async () => {
  const answered = []
  const anyInput = fc.record({
    bytecode: fc.array(anyStatement, { minLength: 1, maxLength: 3 }).map((statements) => statements.join('')),
    gasLimit: fc.constantFrom(undefined, '20', '24000', '30000', '30001', '30000000'),
    value: fc.constantFrom(undefined, '5'),
    fork: fc.record({ baseHardfork: fc.constantFrom('glamsterdam', ...ForkId.options) }),
  })
  const property = fc.property(anyInput, async (input) => {
    const brief = await runBytecodeBriefly(input)
    answered.push(brief !== undefined)
    if (brief) expect(brief).toStrictEqual(JSON.parse(JSON.stringify(await runBytecode(input))))
  })
  await assertProperty(property, { numRuns: 400 })
  expect(new Set(answered).size).toBe(2)
})

const [ALICE, BOB] = ['a1', 'b0'].map((byte) => `0x${byte.repeat(20)}`)

test('whatever a brief transaction answers is what the one with all its gas answers', async () => {
  const answered = []
  const anyInput = fc.record({
    from: fc.constant(ALICE),
    to: fc.constantFrom(BOB, BOB, ALICE, `0x${'4'.padStart(40, '0')}`),
    code: fc.option(
      fc
        .array(fc.oneof(anyStatement, fc.constantFrom('6001600155', '6000600155', '33315f55')), {
          minLength: 1,
          maxLength: 3,
        })
        .map((statements) => statements.join('')),
      { nil: undefined },
    ),
    gasLimit: fc.constantFrom(undefined, '20', '24000', '250001', '16777216', '16777217', '100000000'),
    // The last leaves room in a balance for the gas of a brief run, and for no more.
    value: fc.constantFrom(undefined, undefined, '5', '5', `${2n ** 256n - 2_500_001n}`),
    fork: fc.record({ baseHardfork: fc.constantFrom('glamsterdam', ...ForkId.options) }),
  })
  const property = fc.property(anyInput, async (input) => {
    const brief = await runTransactionBriefly(input)
    answered.push(brief !== undefined)
    if (brief) expect(brief).toStrictEqual(JSON.parse(JSON.stringify(await runTransaction(input))))
  })
  await assertProperty(property, { numRuns: 800 })
  expect(answered.filter(Boolean).length).toBeGreaterThan(40)
})

test.each([
  ['a short loop', true, { bytecode: '0x60095b6001900380600257' }],
  ['a revert', true, { bytecode: '0x5f5ffd' }],
  ["GAS's byte as data", true, { bytecode: '0x605a' }],
  ['an endless loop', false, { bytecode: '0x5b5f56' }],
  ['a megabyte of memory', false, { bytecode: '0x5f6210000052', gasLimit: '30000000' }],
  ['a precompile', false, { bytecode: '0x5f5f5f5f60046064fa' }],
  ['long calldata', false, { bytecode: '00', data: '00'.repeat(1024) }],
  ['real state', false, { bytecode: '00', atBlock: 'latest' }],
  ['too high a limit', false, { bytecode: '00', gasLimit: '30000001' }],
])('%s runs without a worker: %s', async (_, isBrief, input) => {
  expect((await runBytecodeBriefly(input)) !== undefined).toBe(isBrief)
})

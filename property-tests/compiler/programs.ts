import * as fc from 'fast-check'
import { HARDFORKS, type Hardfork, RULE_SETS } from '../../engine/evm/types.ts'
import { weighted } from '../seeded.ts'
import { type Assembly, assemble, op, repeat } from './assemble.ts'
import { ABSENT, CONTRACTS, DELEGATOR, EMPTY, type Scene, SENDER } from './scene.ts'

const wrap = (value: bigint): bigint => BigInt.asUintN(256, value)
const upTo = (max: number) => fc.bigInt(0n, BigInt(max))

const digit = fc.oneof(fc.constantFrom(0n, 1n, 2n ** 31n - 1n, 2n ** 31n, 2n ** 32n - 1n), fc.noBias(upTo(2 ** 32 - 1)))

/** Words that sit on the edges of digits, limbs, signs and shift counts. */
export const word: fc.Arbitrary<bigint> = fc.oneof(
  upTo(33),
  upTo(300),
  upTo(3).map((value) => wrap(-value)),
  fc
    .tuple(fc.oneof(upTo(256), fc.constantFrom(32n, 63n, 64n, 128n, 192n, 255n)), fc.bigInt(-1n, 1n))
    .map(([bits, nudge]) => wrap(2n ** bits + nudge)),
  ...[1, 8].map((minLength) =>
    fc.array(digit, { minLength, maxLength: 8 }).map((digits) => digits.reduce((sum, next) => (sum << 32n) | next)),
  ),
)

/** The same value, but with none or only some of its limbs known when it is compiled. */
export const DISGUISES = {
  constant: (value: bigint): Assembly => value,
  computed: (value: bigint): Assembly => op('XOR', op('CALLDATALOAD', 2n ** 20n), value),
  highLimbsKnown: (value: bigint): Assembly =>
    op('OR', op('AND', op('CALLDATALOAD', 2n ** 20n), 2n ** 128n - 1n), value),
  onEntry: (value: bigint): Assembly => [value, 'ORIGIN POP'],
}
export const disguise = fc.constantFrom(...Object.values(DISGUISES))

export const ARITHMETIC: Record<1 | 2 | 3, string[]> = {
  1: ['ISZERO', 'NOT'],
  2: 'ADD MUL SUB DIV SDIV MOD SMOD EXP SIGNEXTEND LT GT SLT SGT EQ AND OR XOR BYTE SHL SHR SAR'.split(' '),
  3: ['ADDMOD', 'MULMOD'],
}

const ENVIRONMENT = [
  ...'ADDRESS ORIGIN CALLER CALLVALUE CALLDATASIZE CODESIZE GASPRICE RETURNDATASIZE COINBASE'.split(' '),
  ...'TIMESTAMP NUMBER PREVRANDAO GASLIMIT CHAINID SELFBALANCE PC MSIZE GAS'.split(' '),
]

const disguised = (values: fc.Arbitrary<bigint>) => fc.tuple(values, disguise).map(([value, hide]) => hide(value))
const offset = disguised(weighted([60, upTo(200)], [3, upTo(70_000)], [1, word]))
const length = disguised(weighted([40, upTo(70)], [10, fc.constant(0n)], [6, upTo(300)], [1, word]))
const key = disguised(fc.constantFrom(0n, 1n, 2n, 2n ** 64n, 2n ** 255n))
const address = weighted<bigint>(
  [8, fc.constantFrom(...CONTRACTS.map(BigInt))],
  [3, fc.constantFrom(...[ABSENT, EMPTY, SENDER, DELEGATOR].map(BigInt), 2n, 3n, 4n, 9n)],
  [1, fc.constant(2n ** 200n + BigInt(CONTRACTS[1]))],
)

const apply = (mnemonics: string | string[], ...operands: fc.Arbitrary<Assembly>[]): fc.Arbitrary<Assembly> =>
  fc.tuple(fc.constantFrom(...[mnemonics].flat()), ...operands).map(([mnemonic, ...values]) => op(mnemonic, ...values))

/** Labels are made when a program is assembled, so that a piece may appear in it twice. */
type Piece = () => Assembly
const plain = (assembly: fc.Arbitrary<Assembly>): fc.Arbitrary<Piece> => assembly.map((value) => () => value)

/** Every program starts with this many items, which its statements shuffle and overwrite but keep. */
const VARIABLES = 4

const getForkIndex = (fork: Hardfork): number => HARDFORKS.indexOf(fork === 'arbos61' ? 'osaka' : fork)

function expressions(has: (fork: Hardfork) => boolean): fc.Arbitrary<Assembly> {
  const leaf = weighted<Assembly>(
    [8, disguised(word)],
    [4, fc.integer({ min: 1, max: VARIABLES }).map((depth) => `DUP${depth}`)],
    [3, fc.constantFrom(...ENVIRONMENT, ...(has('cancun') ? ['PUSH0', 'BASEFEE', 'BLOBBASEFEE'] : []))],
    [3, apply(['MLOAD', 'CALLDATALOAD'], offset)],
    [2, apply(has('cancun') ? ['SLOAD', 'TLOAD'] : 'SLOAD', key)],
    [2, apply('KECCAK256', offset, length)],
    [1, apply(['BALANCE', 'EXTCODESIZE', 'EXTCODEHASH'], address)],
    [
      1,
      apply(
        'BLOCKHASH',
        upTo(258).map((age) => op('SUB', 'NUMBER', age)),
      ),
    ],
  )
  const over = (operand: fc.Arbitrary<Assembly>) =>
    weighted(
      [6, leaf],
      [1, apply([...ARITHMETIC[1], ...(has('osaka') ? ['CLZ'] : [])], operand)],
      [5, apply(ARITHMETIC[2], operand, operand)],
      [1, apply(ARITHMETIC[3], operand, operand, operand)],
    )
  return over(over(leaf))
}

const INIT_CODES = [
  assemble(op('SSTORE', 1n, 'CALLER'), op('MSTORE', 0n, 0x33ffn), op('RETURN', 30n, 2n)),
  assemble(op('SELFDESTRUCT', 'CALLER')),
  assemble(op('REVERT', 0n, 3n)),
  assemble('INVALID'),
]

/** Creates a contract and calls it. The one that deploys code destroys itself when called. */
const creation = fc.tuple(fc.constantFrom(...INIT_CODES), upTo(1), fc.boolean()).map(([init, value, isSalted]) => {
  const range = [BigInt(32 - init.length), BigInt(init.length)]
  const created = isSalted ? op('CREATE2', value, ...range, 7n) : op('CREATE', value, ...range)
  const initWord = BigInt(`0x${Buffer.from(init).toString('hex')}`)
  return [op('MSTORE', 0n, initWord), op('CALL', 50_000n, created, 0n, 0n, 0n, 0n, 0n)]
})

function statements(fork: Hardfork, depth: number): fc.Arbitrary<Piece> {
  const has = (since: Hardfork) => getForkIndex(fork) >= getForkIndex(since)
  const value = expressions(has)
  const gas = weighted<Assembly>([4, fc.constant('GAS')], [4, upTo(60_000)], [1, word])
  const ether = weighted<Assembly>([5, fc.constant(0n)], [3, upTo(3)], [1, word])
  const result = weighted<Assembly>(
    [8, value],
    [3, apply(['CALL', 'CALL', 'CALLCODE'], gas, address, ether, offset, length, offset, length)],
    [3, apply(['DELEGATECALL', 'STATICCALL'], gas, address, offset, length, offset, length)],
    [1, creation],
  )
  const stored = weighted<Assembly>([3, upTo(2)], [1, value])
  const assignment = fc.tuple(result, fc.integer({ min: 1, max: VARIABLES })).map(([top, to]) => [top, `SWAP${to} POP`])
  const log = fc
    .tuple(offset, length, fc.array(value, { maxLength: 4 }))
    .map(([start, size, topics]) => op(`LOG${topics.length}`, start, size, ...topics))
  const simple = weighted<Assembly>(
    [24, assignment],
    [8, apply(['MSTORE', 'MSTORE', 'MSTORE8'], offset, value)],
    [8, apply(has('cancun') ? ['SSTORE', 'SSTORE', 'TSTORE'] : 'SSTORE', key, stored)],
    [4, apply(['CALLDATACOPY', 'CODECOPY', ...(has('cancun') ? ['MCOPY'] : [])], offset, offset, length)],
    [2, apply('RETURNDATACOPY', offset, weighted([5, fc.constant(0n)], [1, upTo(1)]), fc.constant('RETURNDATASIZE'))],
    [1, apply('EXTCODECOPY', address, offset, offset, length)],
    [3, log],
    [4, fc.constantFrom('SWAP1', 'SWAP2', 'SWAP3', 'DUP4 SWAP2 POP')],
    [1, fc.uint8Array({ maxLength: 3 })],
    [1, fc.oneof(apply(['RETURN', 'REVERT'], offset, length), apply('SELFDESTRUCT', address), apply('JUMP', offset))],
  )
  if (depth === 0) return plain(simple)

  const block = fc.array(statements(fork, depth - 1), { maxLength: 4 }).map(
    (pieces): Piece =>
      () =>
        pieces.map((piece) => piece()),
  )
  const hidden = fc.boolean().map(
    (isHidden) =>
      (to: symbol): Assembly =>
        isHidden ? op('ADD', op('CALLDATALOAD', 2n ** 20n), { to }) : { to },
  )
  const branch = fc.tuple(value, block, block, hidden).map(
    ([condition, yes, no, push]): Piece =>
      () => {
        const [taken, end] = [Symbol(), Symbol()]
        return [condition, push(taken), 'JUMPI', no(), push(end), 'JUMP', { label: taken }, yes(), { label: end }]
      },
  )
  // A copy of the variables goes above the counter or return address, so that the body leaves that alone.
  const scoped = (body: Piece): Assembly => ['DUP5 DUP5 DUP5 DUP5', body(), 'SWAP5 POP SWAP5 POP SWAP5 POP SWAP5 POP']
  const loop = fc.tuple(weighted([6, upTo(4)], [1, upTo(60)]), block).map(
    ([count, body]): Piece =>
      () =>
        repeat(count + 1n, scoped(body)),
  )
  const calledTwice = block.map(
    (body): Piece =>
      () => {
        const [routine, first, second] = [Symbol(), Symbol(), Symbol()]
        return [
          [{ to: first }, { to: routine }, 'JUMP'],
          [{ label: first }, { to: second }],
          [{ label: routine }, scoped(body), 'JUMP'],
          { label: second },
        ]
      },
  )
  return weighted([9, plain(simple)], [2, branch], [1, loop], [1, calledTwice])
}

/** A program that ends by showing its variables, gas and memory, unless something stops it first. */
function programs(fork: Hardfork, maxLength: number): fc.Arbitrary<Uint8Array> {
  const ending = weighted([4, fc.constant('RETURN')], [1, fc.constant('REVERT')])
  return fc.tuple(fc.array(statements(fork, 2), { maxLength, size: 'max' }), ending).map(([pieces, end]) =>
    assemble(
      [1n, 'CALLER', op('CALLDATALOAD', 0n), op('NOT', 'CALLVALUE')],
      pieces.map((piece) => piece()),
      ['GAS', op('KECCAK256', 0n, 'MSIZE')],
      Array.from({ length: VARIABLES + 2 }, (_, index) => [BigInt(32 * index), 'MSTORE']),
      op(end, 0n, BigInt(32 * (VARIABLES + 2))),
    ),
  )
}

/** Three generated contracts that call one another, and a transaction to the first. */
export function scenes(hardfork: Hardfork, maxStatements = 10): fc.Arbitrary<Scene> {
  const program = programs(hardfork, maxStatements)
  const dataLength = 4 + 9 * RULE_SETS.indexOf(hardfork)
  return fc.record({
    hardfork: fc.constant(hardfork),
    // Drawn first and to a length of its own, so that one seed gives each fork other programs.
    data: fc.uint8Array({ minLength: dataLength, maxLength: dataLength }),
    codes: fc.tuple(program, program, program),
    value: upTo(2),
    gas: weighted([4, fc.constant(600_000n)], [1, fc.bigInt(30_000n, 150_000n)]),
  })
}

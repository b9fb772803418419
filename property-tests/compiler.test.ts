import * as fc from 'fast-check'
import { afterEach, describe, expect, test } from 'vitest'
import { toWord } from '../engine/evm/bytes.ts'
import { compilerStats } from '../engine/evm/compiler/stats.ts'
import { HARDFORKS, RULE_SETS } from '../engine/evm/types.ts'
import { heap } from '../engine/evm/wasm/heap.ts'
import { type Assembly, assemble, op, repeat, returnWord } from './compiler/assemble.ts'
import { ARITHMETIC, DISGUISES, disguise, scenes, word } from './compiler/programs.ts'
import { BLOCK, changesSince, machineFor, observe, type Scene, sourceOf, transactionOf } from './compiler/scene.ts'
import { assertProperty } from './seeded.ts'

const anyScene = (maxStatements?: number) => fc.oneof(...HARDFORKS.map((fork) => scenes(fork, maxStatements)))

/** Compares a forced compilation with the interpreter, and returns the outcome that they agree on. */
async function expectAgreement(scene: Scene) {
  const before = compilerStats().framesRunCompiled
  const compiled = await observe(scene, 'always')
  expect(compilerStats().framesRunCompiled).toBeGreaterThan(before)
  expect(compiled).toEqual(await observe(scene, 'never'))
  return compiled.outcomes[0]
}

async function expectSameResults(expressions: Assembly[]): Promise<void> {
  const stores = expressions.map((expression, index) => op('MSTORE', BigInt(32 * index), expression))
  const outcome = await expectAgreement({ hardfork: 'osaka', codes: [assemble(stores, op('RETURN', 0n, 'MSIZE'))] })
  expect(outcome?.returnData).toHaveLength(32 * expressions.length)
}

afterEach(() => expect(heap.usedBytes).toBe(0))

describe('compiled code against the interpreter', () => {
  test('every arithmetic instruction agrees on edge values, whichever limbs are known in advance', async () => {
    const operand = fc.tuple(word, disguise).map(([value, hide]) => hide(value))
    const instructions = Object.entries({ ...ARITHMETIC, 1: [...ARITHMETIC[1], 'CLZ'] })
    await assertProperty(
      fc.property(fc.tuple(operand, operand, operand), (operands) =>
        expectSameResults(
          instructions.flatMap(([count, names]) => names.map((name) => op(name, ...operands.slice(0, Number(count))))),
        ),
      ),
      { numRuns: 400 },
    )
  })

  test('division is exact next to a multiple of the divisor, where a guessed digit is one too large', async () => {
    const { computed } = DISGUISES
    await assertProperty(
      fc.property(fc.array(fc.tuple(word, word), { minLength: 4, maxLength: 4 }), (pairs) =>
        expectSameResults(
          pairs.flatMap(([value, divisor]) =>
            [-1n, 0n, 1n].flatMap((nudge) => {
              const near = computed(BigInt.asUintN(256, value - (divisor ? value % divisor : 0n) + nudge))
              const by = computed(divisor)
              return [op('DIV', near, by), op('MOD', near, by), op('MULMOD', near, computed(value), by)]
            }),
          ),
        ),
      ),
      { numRuns: 100 },
    )
  })

  test('MULMOD stays exact once a modulus has come often enough to be given a reciprocal', async () => {
    const { computed } = DISGUISES
    const modulus = fc
      .tuple(word, fc.bigInt(236n, 255n))
      .map(([low, top]) => BigInt.asUintN(Number(top), low) | (1n << top))
    await assertProperty(
      fc.property(modulus, fc.array(fc.tuple(word, word), { minLength: 24, maxLength: 24 }), (by, pairs) =>
        expectSameResults(
          pairs.flatMap(([a, b]) =>
            [a, BigInt.asUintN(256, ~a), by, by - 1n].map((factor) => op('MULMOD', computed(factor), b, computed(by))),
          ),
        ),
      ),
      { numRuns: 50 },
    )
  })

  test.each(RULE_SETS)(
    'generated contracts give the same gas, output, logs, state and source reads on %s',
    async (fork) => {
      await assertProperty(
        fc.property(scenes(fork), fc.boolean(), async (scene, waits) => {
          const interpreted = await observe(scene, 'never', { times: 2 })
          // The default goes first, while the code is still cold, and last, when it is all compiled.
          for (const mode of ['hot', 'always', 'hot'] as const) {
            expect(await observe(scene, mode, { times: 2, waits })).toEqual(interpreted)
          }
        }),
        { numRuns: 30 },
      )
    },
  )

  test('code compiled along the paths that ran hot still agrees when other input takes other paths', async () => {
    await assertProperty(
      fc.property(anyScene(), fc.uint8Array({ minLength: 32, maxLength: 64 }), async (scene, data) => {
        const machine = machineFor(scene, 'hot')
        for (let count = 0; count < 20; count++) await machine.call(transactionOf(scene), BLOCK)
        const other = { ...scene, data, value: 3n }
        expect(await observe(other, 'hot', { times: 2 })).toEqual(await observe(other, 'never', { times: 2 }))
      }),
      { numRuns: 30 },
    )
  })

  test('every gas limit near exhaustion ends the same way, having read the same', async () => {
    await assertProperty(
      fc.property(anyScene(4), fc.nat(), async (generated, pick) => {
        const scene = { ...generated, data: undefined, gas: 200_000n }
        const { gasUsed, gasRefunded } = await machineFor(scene, 'never').call(transactionOf(scene), BLOCK)
        const [least, needed] = [21_000n, gasUsed + gasRefunded]
        const midway = least + (needed > least ? BigInt(pick) % (needed - least) : 0n)
        for (const from of [least, midway, needed - 20n]) {
          for (let gas = from < least ? least : from; gas < from + 24n; gas++) {
            expect(await observe({ ...scene, gas }, 'always')).toEqual(await observe({ ...scene, gas }, 'never'))
          }
        }
      }),
      { numRuns: 20 },
    )
  })

  test('each instruction that costs more than its fee runs out of gas at exactly the same limit', async () => {
    const { computed } = DISGUISES
    const dynamic = [
      ...['MLOAD', 'SLOAD', 'BALANCE', 'EXTCODESIZE'].map((name) => op(name, computed(900n))),
      ...['EXP', 'KECCAK256', 'MSTORE', 'MSTORE8', 'SSTORE', 'LOG0', 'RETURN'].map((name) =>
        op(name, computed(3n), computed(900n)),
      ),
      ...['MCOPY', 'CALLDATACOPY', 'CODECOPY'].map((name) => op(name, computed(5n), computed(70n), computed(900n))),
      [op('SLOAD', 1n), op('SSTORE', 1n, 1n)],
      [computed(31n), 'DUP1 DUP1 MSTORE8 MLOAD'],
      op('CALL', 0n, 0x1234n, 1n, 0n, 900n, 0n, 0n),
    ]
    for (const instruction of dynamic) {
      const scene: Scene = { hardfork: 'cancun', codes: [assemble(instruction, 1n, 'POP')] }
      const machine = machineFor(scene, 'never')
      let [fails, passes] = [21_000n, 100_000n]
      while (passes - fails > 1n) {
        const gas = (fails + passes) / 2n
        if ((await machine.call(transactionOf({ ...scene, gas }), BLOCK)).status === 'success') passes = gas
        else fails = gas
      }
      // Ending on another halt shows whether the gas ran out before it.
      for (const codes of [scene.codes, [assemble(scene.codes, 'INVALID')]]) {
        for (let gas = passes - 8n; gas <= passes; gas++) {
          const tight = { ...scene, codes, gas }
          expect(await observe(tight, 'always')).toEqual(await observe(tight, 'never'))
        }
      }
    }
  })

  test('the stack underflows and overflows at the same instruction, with the deep shuffles of EIP-8024 too', async () => {
    const shuffle = fc.oneof(
      fc.integer({ min: 0x80, max: 0x9f }).map((opcode) => Uint8Array.of(opcode)),
      fc.tuple(fc.integer({ min: 0xe6, max: 0xe8 }), fc.noBias(fc.nat(255))).map((bytes) => Uint8Array.from(bytes)),
      fc.constantFrom('POP', 'PC', 'ORIGIN', 'COINBASE'),
    )
    const height = fc.oneof(fc.nat(18), fc.nat(300), fc.integer({ min: 1018, max: 1024 }))
    await assertProperty(
      fc.property(height, fc.array(shuffle, { maxLength: 6 }), async (count, shuffles) => {
        const fill = ['JUMPDEST', ...Array.from({ length: count }, () => 'PC')]
        const digest = Array.from({ length: Math.max(0, count - 7) }, () => ['SWAP1', 3n, 'MUL ADD'])
        await expectAgreement({
          hardfork: 'amsterdam',
          codes: [assemble(fill, shuffles, 'POP', digest, returnWord([]))],
        })
      }),
      { numRuns: 60 },
    )
  })

  test('a computed jump lands only on a JUMPDEST that is an instruction', async () => {
    // After the jump come a place that compiled code resumes at, a JUMPDEST inside a PUSH, and a real one.
    const code = assemble(
      op('CALLDATALOAD', 0n),
      'DUP1',
      { to: Symbol.for('go') },
      'JUMPI ORIGIN POP',
      0x5bn,
      { label: Symbol.for('go') },
      'JUMP JUMPDEST STOP',
    )
    const landings: bigint[] = []
    for (const target of [
      ...Array.from({ length: code.length + 2 }, (_, pc) => BigInt(pc)),
      2n ** 31n + 14n,
      2n ** 64n + 14n,
    ]) {
      const data = assemble(2n ** 255n + target)
        .subarray(1)
        .with(0, 0)
      if ((await expectAgreement({ hardfork: 'cancun', codes: [code], data }))?.status === 'success')
        landings.push(target)
    }
    expect(landings).toEqual([BigInt(code.length - 2)])
  })

  test.each(['CALL', 'DELEGATECALL', 'CALLCODE'])('%s nests 1,024 deep and no deeper', async (kind) => {
    const value = kind === 'DELEGATECALL' ? [] : [0n]
    const code = assemble(
      op(kind, 'GAS', 'ADDRESS', ...value, 0n, 0n, 0n, 32n),
      returnWord(op('ADD', 1n, op('MLOAD', 0n))),
    )
    const outcome = await expectAgreement({ hardfork: 'cancun', codes: [code], gas: 2n ** 45n })
    expect(outcome && toWord(outcome.returnData)).toBe(1025n)
  })

  test('BLOCKHASH reads the source for the last 256 blocks only', async () => {
    const hashes = [0n, 1n, 256n, 257n].map((age) => op('LOG1', 0n, 0n, op('BLOCKHASH', op('SUB', 'NUMBER', age))))
    const scene: Scene = { hardfork: 'prague', codes: [assemble(hashes)] }
    const source = sourceOf(scene)
    const expected = [0n, BigInt(await source.blockHash(999n)), BigInt(await source.blockHash(744n)), 0n]
    expect((await expectAgreement(scene))?.logs.map(({ topics }) => BigInt(topics.join()))).toEqual(expected)
  })

  test('memory keeps its contents as it outgrows one block after another', async () => {
    const spread = repeat(300n, op('MSTORE', op('MUL', op('SUB', 301n, 'DUP3'), 1001n), 'GAS'))
    const outcome = await expectAgreement({
      hardfork: 'cancun',
      codes: [assemble(spread, returnWord(op('KECCAK256', 0n, 'MSIZE')))],
    })
    expect(outcome?.status).toBe('success')
  })
})

describe('machines that share the heap and the cache', () => {
  test('runs that interleave in any order end as they do alone', async () => {
    await assertProperty(
      fc.property(fc.array(anyScene(), { minLength: 2, maxLength: 4 }), fc.scheduler(), async (all, scheduler) => {
        const runs = [...all, ...all].map((scene) => {
          const source = sourceOf(scene, (read, value) => scheduler.schedule(Promise.resolve(value), read))
          return machineFor(scene, 'always', source).transact(transactionOf(scene), BLOCK)
        })
        const outcomes = await scheduler.waitFor(Promise.all(runs))
        const alone = await Promise.all(
          all.map((scene) => machineFor(scene, 'never').call(transactionOf(scene), BLOCK)),
        )
        expect(outcomes).toEqual([...alone, ...alone])
      }),
      { numRuns: 20 },
    )
  })

  test('a source that fails at any read aborts the run, keeps nothing and leaves the machine usable', async () => {
    const mode = fc.constantFrom('always' as const, 'never' as const)
    await assertProperty(
      fc.property(anyScene(), mode, fc.nat(), fc.boolean(), async (scene, compile, pick, waits) => {
        const expected = await observe(scene, 'never')
        const failure = new Error('The node went away.')
        let readsLeft = pick % expected.reads.length
        const source = sourceOf(scene, (_, value) => {
          if (readsLeft-- !== 0) return value
          if (waits) return Promise.reject(failure)
          throw failure
        })
        const machine = machineFor(scene, compile, source)
        const start = machine.mark()
        await expect(machine.transact(transactionOf(scene), BLOCK)).rejects.toBe(failure)
        expect(machine.writesSince(start).size).toBe(0)
        expect([await machine.transact(transactionOf(scene), BLOCK)]).toEqual(expected.outcomes)
        expect(await changesSince(machine, start)).toEqual(expected.changes)
      }),
      { numRuns: 60 },
    )
  })
})

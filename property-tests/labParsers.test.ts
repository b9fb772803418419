import { RLP } from '@ethereumjs/rlp'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { toHex } from '../engine/evm/bytes.ts'
import { inspectArtifact } from '../engine/lab/inspectArtifact.ts'
import { runTransaction } from '../engine/lab/runTransaction.ts'
import vectors from '../engine/lab/vectors.json' with { type: 'json' }
import { InspectArtifactResult, InspectKind, RunTransactionResult } from '../schemas/lab.ts'
import { assertProperty } from './seeded.ts'

const ALICE = '0x00000000000000000000000000000000000a11ce'
const encoded = vectors.map(({ input }) => input).filter(({ artifact }) => typeof artifact === 'string')

const bytes = fc.uint8Array({ maxLength: 40 })
const { tree } = fc.letrec((tie) => ({
  tree: fc.oneof({ maxDepth: 5 }, bytes, fc.array(tie('tree'), { maxLength: 14 })),
}))
const rlp = fc
  .tuple(fc.constantFrom('', '01', '02', '03', '04'), tree)
  .map(([type, item]) => `0x${type}${toHex(RLP.encode(item)).slice(2)}`)
const damaged = fc
  .tuple(fc.constantFrom(...encoded), fc.nat(), fc.constantFrom(...'0189cf'))
  .map(
    ([{ artifact }, at, digit]) =>
      artifact.slice(0, at % artifact.length) + digit + artifact.slice((at % artifact.length) + 1),
  )
const text = fc.oneof(
  fc.string(),
  bytes.map(toHex),
  fc.bigInt({ min: -1n, max: 2n ** 257n }).map(String),
  fc.nat(99_999).map(String),
)

test('whatever is inspected gets a result, and one that is not in order says why', () =>
  assertProperty(
    fc.property(
      fc.constantFrom(...InspectKind.options),
      fc.oneof(fc.jsonValue(), rlp, damaged),
      async (kind, artifact) => {
        const { structureOk, errors } = InspectArtifactResult.parse(await inspectArtifact({ kind, artifact }))
        expect(errors.length === 0).toBe(structureOk)
      },
    ),
    { numRuns: 600 },
  ))

test('no truncation of an encoded artifact is well formed', async () => {
  for (const { kind, artifact } of encoded) {
    for (let length = 2; length < artifact.length; length += 2) {
      expect((await inspectArtifact({ kind, artifact: artifact.slice(0, length) })).wellFormed).toBe(false)
    }
  }
})

test('RLP that nests 100,000 lists deep is refused with a code', async () => {
  const depth = 100_000
  const headers = Array.from(
    { length: depth },
    (_, level) => `fa${(4 * (depth - level - 1) + 65_540).toString(16).padStart(6, '0')}`,
  )
  const raw = `0x${headers.join('')}ba010000${'00'.repeat(65_536)}`
  await expect(runTransaction({ raw })).rejects.toMatchObject({ code: 'invalid_transaction' })
})

test('any text in any field of a transaction gets a result, or a refusal that names the field', () => {
  const keys = ['to', 'value', 'data', 'gasLimit', 'nonce', 'gasPrice', 'maxFeePerGas', 'maxPriorityFeePerGas']
  const authorization = fc.record({
    chainId: text,
    address: fc.constant(ALICE),
    nonce: text,
    yParity: text,
    r: text,
    s: text,
  })
  const input = fc.oneof(
    fc.record({ raw: fc.oneof(rlp, damaged) }),
    fc
      .dictionary(fc.constantFrom(...keys), text, { maxKeys: 2 })
      .map((fields) => ({ from: ALICE, to: ALICE, ...fields })),
    authorization.map((item) => ({ from: ALICE, to: ALICE, authorizationList: [item] })),
  )
  return assertProperty(
    fc.property(input, (fields) =>
      runTransaction(fields).then(
        (result) => void RunTransactionResult.parse(result),
        (error) => {
          expect(error, error.stack).toMatchObject({ name: 'LabInputError', details: { field: expect.any(String) } })
        },
      ),
    ),
    { numRuns: 600 },
  )
})

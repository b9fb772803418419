import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { tallystick } from '../../property-tests/cli.ts'
import { savedFile, scratchFile } from '../../property-tests/rig.ts'

function inputFile(code: string): string {
  const transaction = { from: `0x${'a1'.repeat(20)}`, to: `0x${'c0'.repeat(20)}`, code }
  return savedFile('input.json', JSON.stringify({ transactions: [transaction] }))
}

test('a generated block access list passes inspection, and fails it under another hash', async () => {
  const out = scratchFile('bal.json')
  const { hash } = JSON.parse(
    (await tallystick(['artifact', inputFile('0x6001610100556001600255'), '--out', out])).stdout,
  )
  expect(await tallystick(['inspect', out, '--expected-hash', hash])).toMatchObject({ code: 0 })
  expect(await tallystick(['inspect', out, '--expected-hash', '0x01'])).toMatchObject({ code: 1 })
})

test('a trace is written whole, a step a line, however many pages it takes', async () => {
  const out = scratchFile('trace.jsonl')
  // 5000 turns of a loop of 7 steps, between a push and a stop.
  await tallystick(['artifact', inputFile('0x6113885b600190038060035700'), '--kind', 'trace', '--out', out])
  const lines = readFileSync(out, 'utf8').trim().split('\n')
  expect(lines).toHaveLength(35_003)
  expect(JSON.parse(lines.at(-1))).toMatchObject({ pass: true, fork: 'Amsterdam' })
})

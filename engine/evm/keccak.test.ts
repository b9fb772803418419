import { keccak256 as reference } from 'viem'
import { expect, test } from 'vitest'
import { keccak256, keccak256Hex } from './keccak.ts'

test('the hash is keccak-256 at every length around the ends of three blocks', () => {
  for (let length = 0; length <= 3 * 136 + 9; length++) {
    const bytes = Uint8Array.from({ length }, (_, index) => 255 - index * length)
    expect(keccak256Hex(bytes)).toBe(reference(bytes))
  }
})

test('a digest stays as it is when later input makes the heap grow', () => {
  const large = new Uint8Array(3_000_000).fill(7)
  const [small, big] = [keccak256(Uint8Array.of(1)), keccak256(large)]
  expect([small, big]).toEqual([reference(Uint8Array.of(1), 'bytes'), reference(large, 'bytes')])
})

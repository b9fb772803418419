import { concat, keccak256, toHex } from 'viem'
import { expect, test } from 'vitest'
import { checkHardfork } from './checkHardfork.ts'

/** Nitro's `mixHash`: the send count, the L1 block number, the ArbOS version and flags, 8 bytes each. */
const createNitroHead = (version: number, flags = 0n) => ({
  prevRandao: concat([12, 23_000_000, version, flags].map((field) => toHex(field, { size: 8 }))),
})

test.each([
  ['arbos61', 61],
  ['arbos61', 50],
  ['prague', 40],
  ['cancun', 32],
])('%s matches ArbOS %i', (hardfork, version) => {
  const expected = ['ok', `${hardfork}, and the node runs ArbOS ${version}`]
  expect(checkHardfork(hardfork, createNitroHead(version))).toEqual(expected)
  expect(checkHardfork(hardfork, createNitroHead(version, 1n << 48n))).toEqual(expected)
})

test.each([
  ['cancun', 61, 'Set "hardfork": "arbos61" in the network file.'],
  ['prague', 61, 'Set "hardfork": "arbos61" in the network file.'],
  ['osaka', 61, 'Set "hardfork": "arbos61" in the network file.'],
  ['arbos61', 49, 'Set "hardfork": "prague" in the network file.'],
  ['arbos61', 32, 'Set "hardfork": "cancun" in the network file.'],
  ['arbos61', 62, 'upgrade tallystick.'],
  ['cancun', 11, 'This release has no rule set for that version.'],
])('%s fails against ArbOS %i, with the next step', (hardfork, version, next) => {
  const [status, message] = checkHardfork(hardfork, createNitroHead(version))
  expect(status).toBe('failed')
  expect(message).toContain(`hardfork is ${hardfork}, but the node runs ArbOS ${version}`)
  expect(message).toContain(next)
})

test.each(['0x0', '0x1', keccak256('0x')])(
  'a mixHash of %s is no ArbOS version, even beside an L1 number',
  (mixHash) => {
    for (const hardfork of ['prague', 'arbos61']) {
      expect(checkHardfork(hardfork, { prevRandao: mixHash, l1Number: 9000 })[0]).toBe('ok')
    }
  },
)

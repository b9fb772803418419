import * as fc from 'fast-check'
import { getAddress, hashTypedData, numberToHex } from 'viem'
import { privateKeyToAccount } from 'viem/accounts'
import { expect, test } from 'vitest'
import { KEY } from '../property-tests/payRig.ts'
import { assertProperty } from '../property-tests/seeded.ts'
import { askForAuthorization } from './answers/signer.ts'
import { authorizationHash, typedAuthorization } from './authorizationHash.ts'
import { localAccount } from './localAccount.ts'

const uint = (bytes) => fc.bigInt(0n, 2n ** BigInt(8 * bytes) - 1n)
const hex = (size) => uint(size).map((value) => numberToHex(value, { size }))
const [address, number] = [hex(20).map((text) => getAddress(text)), uint(32).map(String)]

test('any authorization is hashed and signed as viem does it', async () => {
  const domain = fc.record({ name: fc.string({ unit: 'grapheme' }), version: fc.string() })
  const terms = fc.record({ domain, chainId: fc.integer({ min: 1 }), token: address })
  const amounts = { value: number, validAfter: number, validBefore: number }
  const authorization = fc.record({ from: address, to: address, nonce: hex(32), ...amounts })
  await assertProperty(
    fc.property(terms, authorization, async (terms, authorization) => {
      const unsigned = { terms, authorization }
      const typed = typedAuthorization(unsigned)
      expect(authorizationHash(unsigned)).toBe(hashTypedData(typed))
      expect(await askForAuthorization(localAccount(KEY), unsigned)).toBe(
        await privateKeyToAccount(KEY).signTypedData(typed),
      )
    }),
    { numRuns: 50 },
  )
})

import { inspect } from 'node:util'
import { entropyToMnemonic } from '@scure/bip39'
import * as accounts from 'viem/accounts'
import { expect, test } from 'vitest'
import { SpendingWallet } from '../index.ts'
import { keyFromPhrase } from './keys.ts'

/** A test vector of BIP-39. */
const PHRASE = 'legal winner thank year wave sausage worth useful legal winner thank yellow'
const deriveExpectedKey = (phrase) => accounts.mnemonicToAccount(phrase, { accountIndex: 8453 }).getHdKey().privateKey

test.each([
  ['surrounding and repeated whitespace', ` \t${PHRASE.replaceAll(' ', '  ')}\n`],
  ['a byte order mark and one word a line', `\ufeff${PHRASE.replaceAll(' ', '\r\n')}`],
  ['no-break spaces', PHRASE.replaceAll(' ', '\u00a0')],
  ['capitals', PHRASE.replace('legal', 'Legal').replace('yellow', 'YELLOW')],
])('a phrase with %s gives the key of its canonical form', async (_, phrase) => {
  expect(await keyFromPhrase(phrase, 0)).toEqual(deriveExpectedKey(PHRASE))
})

test.each(
  'czech english french italian japanese korean portuguese simplifiedChinese spanish traditionalChinese'.split(' '),
)('a phrase in %s gives its key, with composed characters too', async (language) => {
  const entropy = Uint8Array.from({ length: 32 }, (_, index) => index * 37)
  const phrase = entropyToMnemonic(entropy, Reflect.get(accounts, language))
  expect(await keyFromPhrase(phrase.normalize('NFC').toUpperCase(), 0)).toEqual(deriveExpectedKey(phrase))
})

const CHECKSUM_PROBLEM = 'its BIP-39 checksum does not match, so a word is wrong or out of order'

test.each([
  [PHRASE.replace('yellow', 'year'), CHECKSUM_PROBLEM],
  [PHRASE.replace('wave sausage', 'sausage wave'), CHECKSUM_PROBLEM],
  [PHRASE.replace('sausage', 'sausag'), 'word 6 is not in the BIP-39 wordlist'],
  [PHRASE.replace('wave', 'wa\u200bve'), 'word 5 is not in the BIP-39 wordlist'],
  [PHRASE.replace('legal', accounts.spanish[0]), 'word 1 is not in the BIP-39 wordlist'],
  [PHRASE.replace('wave ', ''), 'expected 12, 15, 18, 21 or 24 words, got 11'],
  ['', 'expected 12, 15, 18, 21 or 24 words, got 0'],
])('%j is refused without its words being quoted', async (phrase, problem) => {
  const error = await SpendingWallet.fromSeedPhrase(phrase, 0, {}, 1, { ledger: ':memory:' }).catch((thrown) => thrown)
  expect(error.message).toBe(`The seed is not valid (phrase: ${problem}). Correct that and try again.`)
  expect(inspect(error, { depth: null })).not.toMatch(/winner|sausag|yellow/)
})

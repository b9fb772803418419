import { validateMnemonic } from '@scure/bip39'
import {
  czech,
  english,
  french,
  italian,
  japanese,
  korean,
  portuguese,
  simplifiedChinese,
  spanish,
  traditionalChinese,
} from 'viem/accounts'
import { z } from 'zod'

const WORDLISTS = [
  english,
  czech,
  french,
  italian,
  japanese,
  korean,
  portuguese,
  simplifiedChinese,
  spanish,
  traditionalChinese,
]
const WORD_COUNTS = [12, 15, 18, 21, 24]

/** Why `words` are no BIP-39 mnemonic, if they are none. It names a word only by its position. */
function findMnemonicProblem(words: string[]): string | undefined {
  if (!WORD_COUNTS.includes(words.length)) return `expected 12, 15, 18, 21 or 24 words, got ${words.length}`
  if (WORDLISTS.some((wordlist) => validateMnemonic(words.join(' '), wordlist))) return undefined
  const [unknownPositions] = WORDLISTS.map((wordlist) =>
    words.flatMap((word, index) => (wordlist.includes(word) ? [] : index + 1)),
  ).sort((a, b) => a.length - b.length)
  return unknownPositions?.length
    ? `word ${unknownPositions[0]} is not in the BIP-39 wordlist`
    : 'its BIP-39 checksum does not match, so a word is wrong or out of order'
}

/** The seed is a hash of the text, so this gives the wordlist's own spelling: NFKD and lower case, word by word. */
export const Mnemonic = z
  .string()
  .transform((phrase) => phrase.normalize('NFKD').toLowerCase().match(/\S+/g) ?? [])
  .superRefine((words, context) => {
    const problem = findMnemonicProblem(words)
    if (problem) context.addIssue(problem)
  })

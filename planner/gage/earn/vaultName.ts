const LONGEST_NAME = 48
const MOST_WORDS = 4
const CATEGORY = { realWorld: 0b1001, ecosystem: 0b0110 }

/**
 * Anyone can name a vault, and an agent reads the name. So it is kept only if it looks like a name: a few plain words,
 * with no address or link among them, that do not speak for gage.
 */
export function cleanName(written: string): string | undefined {
  const name = written
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
  const isPlain =
    /^(?:[a-zA-Z]\p{M}?|[\d &'·+-])+$/u.test(name.normalize('NFD')) && name.split(' ').length <= MOST_WORDS
  const letters = name.normalize('NFD').replace(/[^a-z\d]/gi, '')
  const claimsTrust = /\bgage/i.test(name) || /^gage|official|verified|0x[0-9a-f]{6}/i.test(letters)
  return isPlain && !claimsTrust ? name.slice(0, LONGEST_NAME).trim() : undefined
}

/** Gives back a name only if just one of these vaults has it. Of two with one name, either could be the copy. */
export function unique(names: (string | undefined)[]): (name: string | undefined) => string | undefined {
  const uses = new Map<string | undefined, number>()
  for (const name of names) uses.set(name?.toLowerCase(), (uses.get(name?.toLowerCase()) ?? 0) + 1)
  return (name) => (uses.get(name?.toLowerCase()) === 1 ? name : undefined)
}

/** A name made from what the vault lends against. */
export function plainName(categoryMask = 0, symbols: string[] = []): string {
  const family = categoryMask & CATEGORY.realWorld ? 'RWA' : categoryMask & CATEGORY.ecosystem ? 'RH ECO' : 'Partner'
  return symbols.length === 1 ? `${family} · ${symbols[0]}` : `${family} vault`
}

import { LRUCache } from 'lru-cache'
import { keccak256Hex } from '../keccak.ts'
import type { Rules } from '../rules.ts'
import { Program } from './program.ts'

export const CACHE_LIMITS = { contracts: 1024, bytes: 96 * 2 ** 20 }

export const programs = new LRUCache<string, Program>({
  max: CACHE_LIMITS.contracts,
  maxSize: CACHE_LIMITS.bytes,
  sizeCalculation: (program) => program.footprintBytes,
})

/** Keys are made from the bytes themselves, so a source that names a wrong hash cannot mislead another machine. */
const keyFor = (bytes: Uint8Array, rules: Rules): string => `${rules.name} ${keccak256Hex(bytes)}`

const knownKeys = new WeakMap<Uint8Array, { key: string; rules: Rules }>()

function lookUp(key: string, bytes: Uint8Array, rules: Rules): Program {
  let program = programs.get(key)
  if (!program) {
    program = new Program(new Uint8Array(bytes), rules)
    programs.set(key, program)
  }
  return program
}

/** For bytes that a caller may change later, such as init code. */
export const programFor = (bytes: Uint8Array, rules: Rules): Program => lookUp(keyFor(bytes, rules), bytes, rules)

/** For an account's code, which never changes and so is hashed only once. */
export function deployedProgramFor(bytes: Uint8Array, rules: Rules): Program {
  let known = knownKeys.get(bytes)
  if (known?.rules !== rules) {
    known = { key: keyFor(bytes, rules), rules }
    knownKeys.set(bytes, known)
  }
  return lookUp(known.key, bytes, rules)
}

/** Counts a program again after it has grown. */
export function reweigh(program: Program): void {
  const key = keyFor(program.bytes, program.rules)
  programs.delete(key)
  programs.set(key, program)
}

import { programs } from './cache.ts'

export const counters = {
  /** Contracts that were given compiled code, and how often a module was built for one. */
  contractsCompiled: 0,
  modulesBuilt: 0,
  /** Call frames that ran at least partly compiled. */
  framesRunCompiled: 0,
  /** Instructions that were left to EthereumJS's interpreter, in runs that could have been compiled. */
  instructionsInterpreted: 0,
}

export type CompilerStats = typeof counters & { cachedContracts: number; cachedBytes: number }

/** Totals for this process, by which tests and benchmarks tell that the compiled path was used. */
export const compilerStats = (): CompilerStats => ({
  ...counters,
  cachedContracts: programs.size,
  cachedBytes: programs.calculatedSize,
})

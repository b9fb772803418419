import { ForkId } from '../../schemas/lab.ts'
import type { Hardfork } from '../evm/types.ts'

type Fork = {
  /** EthereumJS's name for it, which is an alias too. */
  hardfork: Hardfork
  otherAliases?: readonly string[]
  role: 'historical' | 'current' | 'preview'
  /** The EIPs that it adds to its predecessor. */
  activatedEips: readonly number[]
}

export const FORKS: Readonly<Record<ForkId, Fork>> = {
  berlin: { hardfork: 'berlin', role: 'historical', activatedEips: [2565, 2718, 2929, 2930] },
  london: { hardfork: 'london', role: 'historical', activatedEips: [1559, 3198, 3529, 3541] },
  paris: { hardfork: 'paris', otherAliases: ['merge', 'the-merge'], role: 'historical', activatedEips: [3675, 4399] },
  shapella: { hardfork: 'shanghai', role: 'historical', activatedEips: [3651, 3855, 3860, 4895] },
  dencun: { hardfork: 'cancun', role: 'historical', activatedEips: [1153, 4844, 4788, 5656, 6780, 7516] },
  pectra: {
    hardfork: 'prague',
    role: 'historical',
    activatedEips: [2537, 2935, 6110, 7002, 7251, 7623, 7685, 7691, 7702],
  },
  fusaka: {
    hardfork: 'osaka',
    otherAliases: ['mainnet-el'],
    role: 'current',
    activatedEips: [7594, 7823, 7825, 7883, 7892, 7939, 7951, 7918],
  },
  glamsterdam: {
    hardfork: 'amsterdam',
    role: 'preview',
    activatedEips: [2780, 7708, 7843, 7778, 7928, 7954, 7976, 7981, 7997, 8024, 8037, 8038, 8246, 8282],
  },
}

export const DEFAULT_FORK: ForkId = 'glamsterdam'

export function findFork(name: string): ForkId | undefined {
  const wanted = name.trim().toLowerCase()
  return ForkId.options.find((id) => [id, FORKS[id].hardfork, ...(FORKS[id].otherAliases ?? [])].includes(wanted))
}

export function predecessorOf(fork: ForkId): ForkId | undefined {
  return ForkId.options[ForkId.options.indexOf(fork) - 1]
}

export function isBefore(fork: ForkId, other: ForkId): boolean {
  return ForkId.options.indexOf(fork) < ForkId.options.indexOf(other)
}

export function forkHas(fork: ForkId, eip: number): boolean {
  return ForkId.options.some((id) => !isBefore(fork, id) && FORKS[id].activatedEips.includes(eip))
}

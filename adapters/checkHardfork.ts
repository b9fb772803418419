import type { NetworkHardfork } from '../schemas/network.ts'
import type { Head } from '../schemas/questions.ts'
import type { Verdict } from './doctor.ts'

/** The rule set of each inclusive range of ArbOS versions. */
const ARBOS_RULE_SETS: { hardfork: NetworkHardfork; minVersion: number; maxVersion: number }[] = [
  { hardfork: 'cancun', minVersion: 20, maxVersion: 39 },
  { hardfork: 'prague', minVersion: 40, maxVersion: 49 },
  { hardfork: 'arbos61', minVersion: 50, maxVersion: 61 },
]

/** On other nodes `mixHash` is zero or random, and 64 random bits are this small with a probability of 2^-54. */
const MAX_PLAUSIBLE_ARBOS_VERSION = 1024

/**
 * Reads bytes 16..24 of `mixHash`. `l1BlockNumber` does not identify Nitro: a development node that forks a Nitro chain
 * can report it too, beside a `mixHash` of its own.
 */
function findArbOsVersion({ prevRandao: mixHash }: Head): number | undefined {
  const version = Number(BigInt.asUintN(64, BigInt(mixHash) >> 64n))
  return version > 0 && version <= MAX_PLAUSIBLE_ARBOS_VERSION ? version : undefined
}

/** Compares a network's `hardfork` with the ArbOS version in its node's `head`. */
export function checkHardfork(hardfork: NetworkHardfork, head: Head): Verdict {
  const version = findArbOsVersion(head)
  if (version === undefined) return ['ok', `${hardfork}; the node reports no ArbOS version to compare it with`]
  const expected = ARBOS_RULE_SETS.find(({ minVersion, maxVersion }) => minVersion <= version && version <= maxVersion)
  if (expected?.hardfork === hardfork) return ['ok', `${hardfork}, and the node runs ArbOS ${version}`]
  const next = expected
    ? `Set "hardfork": "${expected.hardfork}" in the network file. For a bundled network, write one with \`tallystick network NAME > FILE\` and pass --network FILE.`
    : 'This release has no rule set for that version. Check the RPC URL, and upgrade tallystick.'
  return [
    'failed',
    `The network's hardfork is ${hardfork}, but the node runs ArbOS ${version}, so simulations can differ from the chain. ${next}`,
  ]
}

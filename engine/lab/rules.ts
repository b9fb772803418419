import { ForkId, type LabForkInput } from '../../schemas/lab.ts'
import type { ARBOS_61 } from '../evm/nitro.ts'
import { GLAMSTERDAM_ONLY_EIPS, RUNNABLE_EIPS, type RunnableEip } from './eips.ts'
import { DEFAULT_FORK, findFork, forkHas, isBefore } from './forks.ts'
import { LabInputError } from './inputError.ts'

/** The protocol rules of one run. Both lists are ascending and free of repeats. */
export type Rules = {
  fork: ForkId
  /** What the caller asked for. */
  named: readonly RunnableEip[]
  /** What must be switched on for that: the named EIPs that the fork lacks, and those that they need. */
  added: readonly number[]
  /** Set if `fork` runs with the differences of a Nitro network. */
  nitroRuleSet?: typeof ARBOS_61
}

export function parseRules(
  { baseHardfork, eips = [] }: LabForkInput = { baseHardfork: DEFAULT_FORK },
  field = 'fork',
): Rules {
  const fork = findFork(baseHardfork)
  if (fork === undefined) {
    const next = `Use one of ${ForkId.options.join(', ')}.`
    throw new LabInputError('unsupported_hardfork', `${field}.baseHardfork`, 'is not a fork that the lab runs', next)
  }
  for (const [index, eip] of eips.entries()) checkEip(eip, fork, `${field}.eips[${index}]`)

  const named = RUNNABLE_EIPS.filter(({ eip }) => eips.includes(eip))
  // Adding an EIP that the fork has would put its prices back over those of the EIPs that amend it.
  const lacking = named.filter(({ eip }) => !forkHas(fork, eip))
  const added = new Set(lacking.flatMap(({ eip, needs = [] }) => [eip, ...needs]))
  return { fork, named, added: [...added].sort((a, b) => a - b) }
}

function checkEip(eip: number, fork: ForkId, field: string): void {
  if (fork === 'glamsterdam' && GLAMSTERDAM_ONLY_EIPS.includes(eip)) return
  const facts = RUNNABLE_EIPS.find((runnable) => runnable.eip === eip)
  if (facts === undefined) {
    const next = `Choose a fork that has it, or name only ${RUNNABLE_EIPS.map((runnable) => runnable.eip).join(', ')}.`
    throw new LabInputError('unknown_eip', field, `is EIP-${eip}, which cannot be added to a fork`, next)
  }
  if (isBefore(fork, facts.earliestFork)) {
    const next = `Use ${facts.earliestFork} or a later fork.`
    throw new LabInputError('unsupported_eip', field, `is EIP-${eip}, which builds on rules that ${fork} lacks`, next)
  }
}

export function hasEip({ fork, added }: Rules, eip: number): boolean {
  return added.includes(eip) || forkHas(fork, eip)
}

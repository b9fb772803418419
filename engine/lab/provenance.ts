import type { EipSource, Provenance } from '../../schemas/lab.ts'
import { RUNNABLE_EIPS, type RunnableEip } from './eips.ts'
import { FORKS, predecessorOf } from './forks.ts'
import type { Rules } from './rules.ts'

// Constants, not the package's version or a clock: a recorded result must come out the same on replay.
export const ENGINE_VERSION = '0.1.0'
const AS_OF = '2026-07-20'
const CAVEAT = 'Simulated on an empty chain under the rules of EthereumJS 10.1.3. An EIP that is not Final may change.'
const REAL_STATE_CAVEAT =
  "Simulated on a copy of the chain's state. Nothing was signed or sent, and no L1 fee is counted."
export const TEST_RELEASE = 'tests-glamsterdam-devnet@v8.1.0'
const TEST_RELEASE_URL = `https://github.com/ethereum/execution-specs/releases/tag/${TEST_RELEASE}`

/** Which rules produced a result, and how settled they are. */
export function describeProvenance(rules: Rules, realState?: Provenance['realState']): Provenance {
  const { fork, named, added, nitroRuleSet } = rules
  const eips = named.map(({ eip }) => eip)
  const impliedEips = added.filter((eip) => !eips.includes(eip))
  const predecessorForkId = predecessorOf(fork)
  const described =
    named.length > 0 ? named : RUNNABLE_EIPS.filter(({ eip }) => FORKS[fork].activatedEips.includes(eip))
  return {
    engineVersion: ENGINE_VERSION,
    forkConfig: { baseHardfork: fork, eips },
    ...(nitroRuleSet && { nitroRuleSet }),
    ...(impliedEips.length > 0 && { impliedEips }),
    ...(predecessorForkId && { predecessorForkId }),
    ...(described.length > 0 && { perEip: described.map(sourceOf) }),
    stabilityRollup: stabilityOf(rules),
    ...(realState && { realState }),
    caveat: realState ? REAL_STATE_CAVEAT : CAVEAT,
    asOf: AS_OF,
  }
}

export function sourceOf({ eip, status, specDate }: RunnableEip): EipSource {
  return {
    eip,
    status,
    specUrl: `https://eips.ethereum.org/EIPS/eip-${eip}`,
    ...(specDate && { specDate }),
    ...(FORKS.glamsterdam.activatedEips.includes(eip) && { testReleaseUrl: TEST_RELEASE_URL }),
  }
}

function stabilityOf({ fork, named }: Rules): Provenance['stabilityRollup'] {
  if (named.length > 0) return named.some(({ status }) => status === 'Draft') ? 'experimental' : 'emerging'
  return FORKS[fork].role === 'preview' ? 'stabilizing' : 'firm'
}

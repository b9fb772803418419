import type { Cut, Explanations, LabForkInput, Provenance, StudyInput } from '../../../schemas/lab.ts'
import type { Executed } from '../executeBlock.ts'
import { fitReply } from '../paging.ts'
import { parseRules } from '../rules.ts'
import { compare } from './compare.ts'
import { Observer } from './observer.ts'
import { rootsOf } from './roots.ts'
import { stateDiffOf } from './stateDiff.ts'
import { tokenMovementsOf } from './tokenMovements.ts'

type Studied = Explanations & { provenance: Provenance; cut?: Cut[] }

type Side = { fork: LabForkInput | undefined; observer: Observer | undefined; isSecond?: true }

/** Runs the input on a fork. `run` is missing if nothing could run. */
type Attempt<Result> = (side: Side) => Promise<{ result: Result; run?: Executed }>

/** What the three run tools share: the explanations that were asked for, the second fork, and a reply that fits. */
export async function study<Result extends Studied>(input: StudyInput, attempt: Attempt<Result>): Promise<Result> {
  const { explain = [], abi, compareWith, page } = input
  if (compareWith) parseRules(compareWith, 'compareWith')
  const wantsCalls = explain.includes('callTree')
  // The ABI coder and the known ABIs are slow to load, and most runs need neither.
  const describeCalls = wantsCalls || abi ? (await import('./callTree.ts')).callDescriber(abi) : undefined
  const observer = wantsCalls || explain.includes('tokenMovements') || compareWith ? new Observer() : undefined
  const { result, run } = await attempt({ fork: input.fork, observer })

  const explanations: Explanations = {}
  if (observer && describeCalls && wantsCalls) explanations.callTree = describeCalls(observer.frames)
  if (observer && explain.includes('tokenMovements')) explanations.tokenMovements = tokenMovementsOf(observer)
  if (run && explain.includes('stateDiff')) explanations.stateDiff = await stateDiffOf(run)
  if (run && explain.includes('roots')) explanations.roots = await rootsOf(run)
  if (observer && compareWith) {
    const second = new Observer()
    const other = await attempt({ fork: compareWith, observer: second, isSecond: true })
    explanations.comparison = compare({ result, observer }, { result: other.result, observer: second })
  }
  return fitReply({ ...result, ...explanations }, page)
}

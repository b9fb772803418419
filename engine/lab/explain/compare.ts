import { isDeepStrictEqual } from 'node:util'
import type { Comparison, Provenance } from '../../../schemas/lab.ts'
import { fieldName } from '../../../schemas/parse.ts'
import type { Observer } from './observer.ts'

type Side = { result: { provenance: Provenance }; observer: Observer }
type Difference = Comparison['differences'][number]

/** These differ by the nature of a comparison, or repeat another field. */
const IGNORED_FIELDS = ['provenance', 'steps', 'cut', 'decodedLogs']

export function compare(base: Side, other: Side): Comparison {
  const [ours, theirs] = [base.observer, other.observer]
  const usage = ({ gasByOpcode }: Observer, op: string) => {
    const { count = 0, gas = 0n } = gasByOpcode.get(op) ?? {}
    return { count, gas: `${gas}` }
  }
  const opcodes = [...new Set([...ours.gasByOpcode.keys(), ...theirs.gasByOpcode.keys()])].sort()
  const longer = ours.steps.length > theirs.steps.length ? ours.steps : theirs.steps
  const step = longer.findIndex((_, index) => !isDeepStrictEqual(ours.steps[index], theirs.steps[index]))
  return {
    forkConfig: other.result.provenance.forkConfig,
    differences: differencesOf(base.result, other.result, []),
    gasByOpcode: opcodes
      .map((op) => ({ op, base: usage(ours, op), other: usage(theirs, op) }))
      .filter((row) => !isDeepStrictEqual(row.base, row.other)),
    stepsCompared: step < 0 ? longer.length : step + 1,
    firstDivergence: step < 0 ? null : { step, base: ours.steps[step] ?? null, other: theirs.steps[step] ?? null },
  }
}

const isNested = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null

/** A field that one side lacks is `null` there. */
function differencesOf(base: unknown = null, other: unknown = null, path: (string | number)[]): Difference[] {
  if (!isNested(base) || !isNested(other))
    return base === other ? [] : [{ path: fieldName(path), base, other } as Difference]
  return [...new Set([...Object.keys(base), ...Object.keys(other)])]
    .filter((key) => !IGNORED_FIELDS.includes(key))
    .flatMap((key) => differencesOf(base[key], other[key], [...path, Array.isArray(base) ? Number(key) : key]))
}

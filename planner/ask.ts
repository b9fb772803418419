import type { About, Answer, Kind, Question } from '../schemas/questions.ts'

/** A pure computation that pauses on each question until the engine, or a record, answers it. */
export type Asking<Result> = Generator<Question, Result, unknown>

export function* ask<K extends Kind>(
  kind: K,
  ...[about]: undefined extends About<K> ? [] : [About<K>]
): Asking<Answer<K>> {
  return (yield { kind, about } as Question) as Answer<K>
}

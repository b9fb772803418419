import { digest } from '../../ledger/chain.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { Question } from '../../schemas/questions.ts'
import type { Commit, Conduct } from './run.ts'

export type Reached<Result> = { commit: Commit } | { result: Result }

const shortHash = (about: unknown): string => digest(about).slice(2, 18)
const ABOUT_NOTHING = shortHash(null)

/** Enough of a question's hash to tell, in replay, that a recorded answer was given to this very question. */
export const askedOf = ({ about }: Question): string => (about === undefined ? ABOUT_NOTHING : shortHash(about))

/**
 * Resumes a generator and answers its questions until it wants to commit, or returns. This one loop serves live
 * runs, previews and replay: only `answer` differs. A refusal from `answer` is thrown into the generator.
 */
export async function advance<Result>(
  conduct: Conduct<Result>,
  resumeWith: unknown,
  answer: (question: Question) => Promise<unknown>,
): Promise<Reached<Result>> {
  let next = conduct.next(resumeWith)
  while (!next.done) {
    if (next.value.kind === 'commit') return { commit: next.value }
    next = await answer(next.value).then(
      (value) => conduct.next(value),
      (error) => {
        if (error instanceof TallystickError) return conduct.throw(error)
        throw error
      },
    )
  }
  return { result: next.value }
}

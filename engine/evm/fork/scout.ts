import type { Hex } from '../../../schemas/primitives.ts'
import { wordToHex } from '../bytes.ts'
import type { Machine, Mark, Outcome } from '../types.ts'
import type { GuessingSource, Miss } from './guessingSource.ts'
import { type Question, questionAbout, type StorageOverrides } from './hints.ts'
import { withExecutor } from './withExecutor.ts'

/** A run that is told of successes that never were might otherwise never end. */
const MAX_EXECUTIONS_ON_GUESSES = 256

export type Findings = {
  /** What to ask the node, about each transaction that missed something. */
  questions: Question[]
  /** The last execution that failed after guessing. */
  setback?: { sender: Hex; misses: Miss[] }
}

/** The machine as it is until something has been guessed. From then on it hides failures, so that later steps run. */
export function scout(machine: Machine, guesses: GuessingSource, findings: Findings): Machine {
  const start = machine.mark()
  let executionsOnGuesses = 0
  // The writes since the start are needed to the end.
  const remembering: Machine = { ...machine, forgetBefore: () => undefined }
  return withExecutor(remembering, async (method, transaction, block) => {
    const missesBefore = guesses.misses.length
    if (missesBefore > 0 && ++executionsOnGuesses > MAX_EXECUTIONS_ON_GUESSES) throw new RangeError('Enough guessing.')
    const overrides = guesses.isDistant ? await storageWrittenSince(machine, start) : undefined
    let outcome: Outcome | undefined
    try {
      outcome = await machine[method](transaction, block)
    } catch (error) {
      if (guesses.misses.length === 0) throw error
    }
    if (outcome && guesses.misses.length === 0) return outcome

    const misses = guesses.misses.slice(missesBefore)
    // Most calls are small probes, which guessing alone finishes. Only one that holds up the run is worth a question.
    if (misses.length > 0 && (method === 'transact' || missesBefore === 0)) {
      findings.questions.push(questionAbout(transaction, block, overrides))
      if (outcome?.status !== 'success') findings.setback = { sender: transaction.from, misses }
    }
    if (outcome?.status === 'success' && outcome.returnData.length > 0) return outcome
    return { status: 'success', gasUsed: 0n, gasRefunded: 0n, returnData: new Uint8Array(32), logs: [] }
  })
}

async function storageWrittenSince(machine: Machine, start: Mark): Promise<StorageOverrides | undefined> {
  let overrides: StorageOverrides | undefined
  for (const [address, keys] of machine.writesSince(start)) {
    for (const key of keys) {
      overrides ??= {}
      overrides[address] ??= { stateDiff: {} }
      overrides[address].stateDiff[wordToHex(key)] = wordToHex(await machine.state.slot(address, key))
    }
  }
  return overrides
}

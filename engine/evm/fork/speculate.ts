import { createMachine } from '../machine.ts'
import type { Awaitable, Machine, MachineOptions, StateSource } from '../types.ts'
import { GuessingSource, type Guesswork, type Miss } from './guessingSource.ts'
import { askForHint, fetchHinted, type Question } from './hints.ts'
import type { RemoteState } from './remoteState.ts'
import { type Findings, scout } from './scout.ts'

const MAX_MISSES = 512
const SECOND_GUESSES = { passes: 4, maxMisses: 48 }
/** Solidity keeps a contract's plain variables in its first slots. */
const FIRST_SLOTS = Array.from({ length: 16 }, (_, index) => BigInt(index))

type Speculation<T> = Pick<MachineOptions, 'chainId' | 'hardfork' | 'source'> & {
  /** The node beneath `source`. */
  remote: RemoteState
  /** One pass: given the source to read, says what to run and through which view of that source. */
  startPass: (source: StateSource) => { source: StateSource; run: (machine: Machine) => Promise<T> }
}

type Pass<T> = Findings & Pick<GuessingSource, 'misses' | 'failure'> & { ending: PromiseSettledResult<T> }

/**
 * Runs on state that is far away, in few round trips. A pass guesses at whatever has not arrived, and everything it
 * missed is then fetched together, along with what the node says the transactions will read. Only a pass that guessed
 * nothing counts, so neither guesses nor hints can change the result.
 */
export async function speculate<T>(speculation: Speculation<T>): Promise<T> {
  const { remote } = speculation
  const asked = new Set<string>()
  const isNew = (question: Question): boolean => asked.size < asked.add(JSON.stringify(question)).size
  let hinted: Awaitable<unknown>[] = []
  for (let isDistant = false; ; isDistant = true) {
    const pass = await runPass(speculation, { isDistant, maxMisses: MAX_MISSES })
    const [firstMiss] = pass.misses
    if (!firstMiss) {
      if (pass.failure) throw pass.failure.error
      if (pass.ending.status === 'rejected') throw pass.ending.reason
      return pass.ending.value
    }

    const hints = pass.questions.filter(isNew).map((question) => askForHint(remote, question))
    const ahead = hints.length > 0 || hinted.length > 0 ? hinted : await fetchUnaided(speculation, pass)
    await Promise.allSettled([...pass.misses.map(({ arrival }) => arrival), ...hints, ...ahead])
    // Other reads may fail unnoticed, since the true run may never make them. This one it must have.
    await firstMiss.repeat()
    // Not awaited, so that the next pass's misses travel in the same batch.
    hinted = fetchHinted(remote, (await Promise.all(hints)).flat()).filter((read) => read instanceof Promise)
  }
}

async function runPass<T>({ source, chainId, hardfork, startPass }: Speculation<T>, guesswork: Guesswork) {
  const guesses = new GuessingSource(source, guesswork)
  const findings: Findings = { questions: [] }
  const pass = startPass(guesses)
  const machine = createMachine({ chainId, hardfork, source: pass.source })
  const [ending] = await Promise.allSettled([pass.run(scout(machine, guesses, findings))])
  return { ...findings, misses: guesses.misses, failure: guesses.failure, ending } satisfies Pass<T>
}

/**
 * Looks further ahead when the node has no more hints to give. A guess of zero tends to fail the next check, and so
 * hides all that follows. The sender's address passes more of them: it is also true, and a large amount.
 */
async function fetchUnaided<T>(speculation: Speculation<T>, pass: Pass<T>): Promise<Awaitable<unknown>[]> {
  const changed = new Map<string, bigint>()
  const nameOf = ({ address, key }: Pick<Miss, 'address' | 'key'>): string => `${address} ${key}`
  const guessSlot: Guesswork['guessSlot'] = (address, key) => changed.get(nameOf({ address, key }))
  const reads: Awaitable<unknown>[] = []
  let { setback } = pass
  while (setback) {
    for (const address of new Set(setback.misses.map((miss) => miss.address))) {
      if (address) reads.push(...FIRST_SLOTS.map((key) => speculation.remote.slot(address, key)))
    }
    const suspect = setback.misses.findLast((miss) => miss.key !== undefined && !changed.has(nameOf(miss)))
    if (!suspect || changed.size === SECOND_GUESSES.passes) break
    changed.set(nameOf(suspect), BigInt(setback.sender))
    const retry = await runPass(speculation, { isDistant: true, maxMisses: SECOND_GUESSES.maxMisses, guessSlot })
    reads.push(...retry.misses.map(({ arrival }) => arrival))
    setback = retry.setback
  }
  return reads
}

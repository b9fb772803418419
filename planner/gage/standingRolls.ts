import { zeroAddress } from 'viem'
import type { Address } from '../../schemas/primitives.ts'
import { sum } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { read, readEach, type TypedCall } from '../contract.ts'
import type { Context } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { readHeldLoans } from './heldLoans.ts'
import type { Loan } from './loans.ts'
import { coreAt, rolloverAt } from './market.ts'

const LONGEST_WINDOW_SECONDS = 21_600

export type Instruction = Record<'borrower' | 'executor', Address> &
  Record<'term' | 'window' | 'rollsLeft' | 'until', number> &
  Record<'maxCost' | 'maxTopUp', bigint> & { withRewards: boolean }

/** Reads a loan's standing instruction, or null. Its core may have no router to ask. */
export function instructionOf({
  generation,
  id,
}: Pick<Loan, 'generation' | 'id'>): TypedCall<Instruction | null> | undefined {
  const call = generation.rolloverRouter && rolloverAt(generation.rolloverRouter).autoRolls(id)
  return (
    call && {
      ...call,
      decode(output) {
        const [borrower, term, window, rollsLeft, withRewards, executor, until, maxCost, maxTopUp] = call.decode(output)
        return borrower === zeroAddress
          ? null
          : { borrower, executor, term, window, rollsLeft, withRewards, until, maxCost, maxTopUp }
      },
    }
  )
}

export const isOpen = ({ state, endsAt }: Loan, now: number): boolean =>
  state === 'FUNDING' || (state === 'ACTIVE' && now < endsAt)

/** For how long before a term's end the keeper may roll: the router allows an eighth of it at most. */
export const windowFor = (term: number, asked = LONGEST_WINDOW_SECONDS): number => Math.min(asked, Math.floor(term / 8))

/** The Unix time from which the keeper may roll `loan`. `window` is the instruction's, in seconds. */
export const getWindowStart = ({ fundedAt, term }: Loan, window?: number): number =>
  fundedAt + term - windowFor(term, window)

/** The router pulls a whole cap for each roll: this loan's, and then that of each loan after it. */
export const allowanceFor = (
  { cap, principal }: Loan,
  { rollsLeft, maxCost }: Pick<Instruction, 'rollsLeft' | 'maxCost'>,
): bigint => cap + BigInt(rollsLeft - 1) * (principal + maxCost)

/** All of a wallet's loans share one allowance to the router. This is what the others' instructions still need of it. */
export function* neededByOthers(loan: Loan, router: Address, context: Context): Asking<bigint> {
  const { wallet, head } = context
  const core = coreAt(loan.generation.core)
  const { rights, isOperator } = yield* read(head.number, {
    rights: core.balanceOf(wallet),
    isOperator: core.isApprovedForAll(wallet, router),
  })
  if (!isOperator || rights === (loan.holder === wallet ? 1n : 0n)) return 0n

  const { loans, gaps } = yield* readHeldLoans([loan.generation], context)
  // A guess could leave another loan's roll unpaid, and so forfeit its pledge.
  if (gaps.length) throw refusal('UNAVAILABLE')
  const others = loans.filter(({ id }) => id !== loan.id)
  const rows = yield* readEach(
    head.number,
    others.map((other) => ({ instruction: instructionOf(other) })),
  )
  return sum(
    others.map((other, index) => {
      const { instruction } = rows[index] ?? {}
      return instruction && isOpen(other, head.timestamp) && head.timestamp <= instruction.until
        ? allowanceFor(other, instruction)
        : 0n
    }),
  )
}

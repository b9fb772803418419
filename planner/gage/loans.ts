import { type ContractFunctionReturnType, zeroAddress } from 'viem'
import type { z } from 'zod'
import { LOAN_STATES, type LoanInput } from '../../schemas/gage.ts'
import type { Generation, NetworkFacts } from '../../schemas/network.ts'
import type { Address } from '../../schemas/primitives.ts'
import type { SeenLoan } from '../../schemas/questions.ts'
import type { TokenRef } from '../../schemas/results.ts'
import { type Asking, ask } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { orNull, read, readEach } from '../contract.ts'
import type { Context } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { tokenAt } from '../tokens.ts'
import type { coreAbi } from './abi.ts'
import { coreAt, generationOf, privateRouterAt } from './market.ts'

/** Ids restart on every core, so only the pair names a loan. */
export type LoanKey = { engine: Address; loanId: string }

export type Loan = Omit<ContractFunctionReturnType<typeof coreAbi, 'view', 'getLoan'>, 'state'> & {
  id: bigint
  loanId: string
  generation: Generation
  state: (typeof LOAN_STATES)[number]
  pledge: TokenRef
  asset: TokenRef
  /** Who may repay it. Null once it is closed. */
  holder: Address | null
  /** The first second in which it can no longer be repaid. */
  endsAt: number
}

export const resolveLoanKey = ({ engine, loanId }: z.output<typeof LoanInput>, network: NetworkFacts): LoanKey => ({
  engine: generationOf(network, engine).core,
  loanId: String(BigInt(loanId)),
})

/** Those of these loans that exist and are public. A private loan is treated as no loan at all. */
export function* readLoans({ network, head, wallet }: Context, generation: Generation, ids: bigint[]): Asking<Loan[]> {
  const core = coreAt(generation.core)
  const privateRouter = generation.privateRouter && privateRouterAt(generation.privateRouter)
  const [grace, privateCore] = [core.GRACE(), privateRouter?.CORE()]
  const asset = tokenAt(network, generation.asset)
  const rows = yield* readEach(
    head.number,
    ids.map((id) => ({
      loan: core.getLoan(id),
      holder: orNull(core.ownerOf(id)),
      grace,
      privateCore,
      opened: privateRouter?.opened(id),
    })),
  )
  const loans = rows.flatMap(({ loan, holder, grace, privateCore, opened }, index): Loan | [] => {
    const id = ids[index] ?? 0n
    const isPublic = !opened || (privateCore === generation.core && opened[0] === zeroAddress)
    if (loan.state === 0 || !isPublic) return []
    // Not a spread, which with fields after it takes longer than decoding the loan.
    return Object.assign({}, loan as Omit<typeof loan, 'state'>, {
      id,
      loanId: String(id),
      generation,
      state: LOAN_STATES[loan.state] ?? 'UNKNOWN',
      pledge: tokenAt(network, loan.token),
      asset,
      holder,
      endsAt: loan.fundedAt + loan.term + grace,
    })
  })
  const own = loans.filter(({ originator, holder }) => originator === wallet || holder === wallet)
  if (own.length)
    yield* ask(
      'noteLoans',
      own.map((loan) => asSeen(loan, wallet)),
    )
  return loans
}

function asSeen(loan: Loan, wallet: Address): SeenLoan {
  const { loanId, state, token, collateralBeneficiary, term, fundingDeadline, fundedAt, closedAt } = loan
  return {
    engine: loan.generation.core,
    loanId,
    state,
    token,
    collateralBeneficiary,
    isHeld: loan.holder === wallet,
    term,
    fundingDeadline,
    fundedAt,
    closedAt,
    endsAt: fundedAt && loan.endsAt,
    collateral: `${loan.collateral}`,
    principal: `${loan.principal}`,
    cap: `${loan.cap}`,
    // Whoever bought a running loan paid no fee.
    fee: loan.originator === wallet ? `${loan.originationFee}` : '0',
  }
}

export function* readLoan(context: Context, { engine, loanId }: LoanKey): Asking<Loan> {
  const [loan] = yield* readLoans(context, generationOf(context.network, engine), [BigInt(loanId)])
  if (!loan) throw refusal('NOT_FOUND', { loanId })
  return loan
}

export function* readOwnLoan(context: Context, key: LoanKey): Asking<Loan> {
  const loan = yield* attempt(readLoan(context, key))
  if (!succeeded(loan)) {
    if (loan.code !== 'NOT_FOUND') throw loan
    const { found } = yield* read(context.head.number, { found: coreAt(key.engine).getLoan(BigInt(key.loanId)) })
    throw found.state === 0 ? refusal('LOAN_NOT_FOUND', { loanId: key.loanId }) : loan
  }
  const parties = [loan.originator, loan.collateralBeneficiary, loan.holder]
  if (!parties.includes(context.wallet)) throw refusal('NOT_YOUR_LOAN', { loanId: key.loanId })
  return loan
}

/** Repaying and rolling both need a running loan whose right this wallet holds. */
export function checkRunning(loan: Loan, { wallet, head }: Context, otherwise: 'NOT_REPAYABLE' | 'NOT_ROLLABLE'): void {
  const { loanId, state } = loan
  if (state !== 'ACTIVE') throw refusal(otherwise, { loanId, state })
  if (loan.holder !== wallet) throw refusal('NOT_YOUR_LOAN', { loanId })
  if (head.timestamp >= loan.endsAt) throw refusal('TERM_ENDED', { loanId })
}

/** The router through which `loan` was repaid, if any. That router received the collateral. */
export function getClosedBy({ state, collateralBeneficiary, generation }: Loan): 'roll' | 'cash_out' | null {
  if (state !== 'REPAID') return null
  if (collateralBeneficiary === generation.rolloverRouter) return 'roll'
  return collateralBeneficiary === generation.cashoutRouter ? 'cash_out' : null
}

/** Closed in a way that leaves the pledge to be picked up by its beneficiary. */
export const returnsPledge = ({ state }: Loan): boolean => state === 'REPAID' || state === 'CANCELLED'

import { eventsIn } from '../../planner/contract.ts'
import { coreAbi } from '../../planner/gage/abi.ts'
import { LOAN_STATES } from '../../schemas/gage.ts'
import type { Address } from '../../schemas/primitives.ts'
import type { Log, SeenLoan } from '../../schemas/questions.ts'

export type KnownLoan = SeenLoan & { listedAt?: number }
/** Only a listing tells all of a loan. The rest changes one that is known already. */
export type LoanNews = { loanId: string; listed?: KnownLoan; change?: Partial<KnownLoan> }

const core = <const Name extends 'Listed' | 'Activated' | 'Closed'>(name: Name) =>
  coreAbi.find((item) => item.name === name) as Extract<(typeof coreAbi)[number], { name: Name }>

/** What a receipt says of one core's loans, in the order in which those things can happen. */
export function loanNewsIn(logs: Log[], engine: Address, wallet: Address | null, at: number): LoanNews[] {
  if (!logs.some(({ address }) => address === engine.toLowerCase())) return []
  const news = (id: bigint, change: LoanNews['change']): LoanNews => ({ loanId: `${id}`, change })
  const listings = eventsIn(logs, engine, core('Listed')).filter(({ borrower }) => borrower === wallet)
  return [
    ...listings.map(({ id, borrower, collateral, principal, cap, term, fundingDeadline }): LoanNews => {
      const loanId = `${id}`
      const sums = { collateral: `${collateral.amountOrTokenId}`, principal: `${principal}`, cap: `${cap}`, fee: '0' }
      const times = { term, fundingDeadline, listedAt: at, fundedAt: 0, endsAt: 0, closedAt: 0 }
      const parties = { engine, token: collateral.token, collateralBeneficiary: borrower, isHeld: true }
      return { loanId, listed: { loanId, state: 'FUNDING', ...parties, ...sums, ...times } }
    }),
    ...eventsIn(logs, engine, core('Activated')).map(({ id, fundedAt, fee }) =>
      news(id, { state: 'ACTIVE', fundedAt, fee: `${fee}` }),
    ),
    ...eventsIn(logs, engine, core('Closed')).map(({ id, state, beneficiary, closedAt }) =>
      news(id, { state: LOAN_STATES[state] ?? 'UNKNOWN', collateralBeneficiary: beneficiary, closedAt }),
    ),
  ]
}

import { z } from 'zod'
import { Address, Seconds, Uint } from './primitives.ts'

const LoanKey = z.object({ engine: Address, loanId: Uint })

export const Finding = z.object({
  code: z.enum([
    'NEAR_END',
    'ROLL_MISSED',
    'ROLL_BLOCKED',
    'TOO_LITTLE_TO_REPAY',
    'FORFEITED',
    'LOW_GAS',
    'UNCOLLECTED',
    'OUTCOME_UNKNOWN',
    'APPROVAL_WAITING',
    'UNCHECKED',
    'REPAID',
    'REPAY_FAILED',
    'ALL_WELL',
  ]),
  /** A `notice` needs nothing done. `unchecked` says that something could not be looked at. */
  level: z.enum(['notice', 'warning', 'urgent', 'unchecked']),
  /** With the code, it names the same matter from one check to the next. */
  about: z.string(),
  message: z.string(),
  loan: LoanKey.optional(),
  endsAt: Seconds.optional(),
})
export type Finding = z.output<typeof Finding>

export const CheckupInput = z.strictObject({
  every: z
    .int()
    .min(1)
    .max(43_200)
    .default(3600)
    .describe('Seconds until the next check, which sets how early a loan falls due for repayment. Default: 3600.'),
  loansOnly: z.boolean().optional().describe('Look only at running loans and gas, which needs no service and no logs.'),
})

export const Checkup = z.object({
  wallet: Address,
  at: Seconds,
  findings: z.array(Finding),
  /** The loans that cannot wait for a later check and that the money covers, the soonest first. */
  due: z.array(LoanKey.extend({ requestId: z.string(), collectFirst: z.boolean() })),
})
export type Checkup = z.output<typeof Checkup>

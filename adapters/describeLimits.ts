import { formatUnits } from 'viem'
import { DOLLAR_DECIMALS, type Policy } from '../schemas/policy.ts'

export const describeLimit = (limit: string): string =>
  limit === 'off' ? limit : `${formatUnits(BigInt(limit), DOLLAR_DECIMALS)} USDG`

/** The dollar limits, for a person or an agent to read. */
export const describeLimits = (policy: Policy): string =>
  (['borrow', 'deposit', 'pay'] as const)
    .map(
      (budget) =>
        `${budget} ${describeLimit(policy[budget].perAction)} an action, ${describeLimit(policy[budget].perDay)} a day`,
    )
    .join('; ')

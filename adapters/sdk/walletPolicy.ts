import { parseUnits } from 'viem'
import { z } from 'zod'
import { aFunction } from '../../schemas/code.ts'
import { parse } from '../../schemas/parse.ts'
import { DOLLAR_DECIMALS, Policy, type PolicyInput } from '../../schemas/policy.ts'
import { Seconds } from '../../schemas/primitives.ts'
import type { SpendingPolicyConfig } from './types.ts'

export const dollars = (units: string | bigint): number => Number(units) / 10 ** DOLLAR_DECIMALS

/** `0.1 + 0.2` is a sum of dollars with a float's dust on it, and `0.0000001` is a mistake. */
const isWholeUnits = (amount: number): boolean =>
  Math.abs(Number(amount.toFixed(DOLLAR_DECIMALS)) - amount) <= amount * 1e-12

const Dollars = z
  .custom<number>(
    (value) => typeof value === 'number' && value >= 0,
    'expected dollars as a number from 0 up, or Infinity',
  )
  .refine((amount) => amount === Infinity || isWholeUnits(amount), 'expected at most 6 decimals')

/** From here on, money is whole units. */
const cap = (byDefault: number) =>
  Dollars.transform((amount) =>
    amount >= 1e21 ? 'off' : `${parseUnits(amount.toFixed(DOLLAR_DECIMALS), DOLLAR_DECIMALS)}`,
  ).prefault(byDefault)

const { hosts, recipients, chainIds } = Policy.shape.pay.unwrap().shape

const Config = z
  .strictObject({
    maxPerCall: cap(0.01),
    maxPerSession: cap(1),
    maxPerDay: cap(5),
    maxPerWeek: cap(20),
    allowedEndpoints: hosts,
    allowedRecipients: recipients,
    allowedChainIds: chainIds,
    circuitBreakerThreshold: z.int().positive().default(5),
    circuitBreakerCooldownSeconds: Seconds.default(300),
    deduplicationWindowSeconds: Seconds.default(30),
    requireApprovalAbove: cap(Infinity),
    approvalCallback: aFunction<SpendingPolicyConfig['approvalCallback']>().optional(),
    dryRun: z.boolean().default(false),
  })
  .refine((config) => config.requireApprovalAbove === 'off' || config.approvalCallback, {
    path: ['approvalCallback'],
    error: 'missing, so nobody could approve a payment above requireApprovalAbove',
  })

export type WalletSettings = Pick<SpendingPolicyConfig, 'approvalCallback'> & {
  policy: PolicyInput
  lowBalance: number
}

/** rickydata's options, as the engine's policy. */
export function walletSettings(given: SpendingPolicyConfig = {}, lowThreshold = 1): WalletSettings {
  const config = parse('The spending policy', Config, given)
  const pay = {
    perAction: config.maxPerCall,
    perSession: config.maxPerSession,
    perDay: config.maxPerDay,
    perWeek: config.maxPerWeek,
    hosts: config.allowedEndpoints?.length ? config.allowedEndpoints : undefined,
    recipients: config.allowedRecipients,
    chainIds: config.allowedChainIds,
    breaker: { failures: config.circuitBreakerThreshold, cooldownSeconds: config.circuitBreakerCooldownSeconds },
    duplicateWindowSeconds: config.deduplicationWindowSeconds,
    dryRun: config.dryRun,
  }
  const lowBalance = parse('The low-balance threshold', Dollars, lowThreshold)
  return {
    policy: { pay, approvalAbove: config.requireApprovalAbove },
    approvalCallback: config.approvalCallback,
    lowBalance,
  }
}

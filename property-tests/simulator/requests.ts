import { parseEther, toHex } from 'viem'
import type { World } from '../../fixtures/world/World.ts'
import type { PolicyInput } from '../../schemas/policy.ts'
import { LOANS, SECRETS, TERM } from './stage.ts'
import type { Action, Request, Trial } from './trial.ts'

/** A day's limits in base units: so low that two or three requests reach them. */
export const LIMITS = { borrow: 100_000_000n, deposit: 100_000_000n, pay: 10_000n, pledge: parseEther('2') }
export const MAX_COST_BPS = 2000n

export const MAX_GAS_WEI = parseEther('0.05')
/** The wallet starts with 101 USDG of debt and 2.01 NVDA pledged. */
export const CONTROLS = { totalDebt: 160_000_000n, atRisk: parseEther('3.5'), approvalAbove: 2500n }
/** The most for one action, once the owner has bound a policy. */
export const BOUND = { borrow: 20_000_000n, deposit: 20_000_000n, pay: 2000n }

/** For the deposit with which each trial checks that the wallet can still send. */
const GOLD_LIFTED = { GLD: { perDay: 'off', totalDebt: 'off' } }

export function policyOf({ control }: Trial): PolicyInput {
  const limit = (name: keyof typeof CONTROLS): string | undefined =>
    name === control ? `${CONTROLS[name]}` : undefined
  return {
    borrow: { perDay: `${LIMITS.borrow}`, maxCostBps: Number(MAX_COST_BPS), totalDebt: limit('totalDebt') },
    deposit: { perDay: `${LIMITS.deposit}` },
    pay: { perDay: `${LIMITS.pay}` },
    gas: { perAction: `${MAX_GAS_WEI}` },
    tokens: { NVDA: { perDay: `${LIMITS.pledge}`, atRisk: limit('atRisk') }, ...GOLD_LIFTED },
    approvalAbove: limit('approvalAbove'),
  }
}

export const BOUND_POLICY: PolicyInput = {
  ...Object.fromEntries(Object.entries(BOUND).map(([budget, most]) => [budget, { perAction: `${most}` }])),
  tokens: GOLD_LIFTED,
}

/** Whether an intent's input, or the terms that a person is shown, are this order's. */
export const isAbout = ({ amount }: Order, value: unknown): boolean =>
  new RegExp(`["/]${amount}"`).test(JSON.stringify(value))

/** A request with an amount that no other has, by which the chain's logs tell how often it was carried out. */
export type Order = Request & { name: string; amount: bigint; intent: { action: string; [field: string]: unknown } }

const WHOLES: Partial<Record<Action, bigint>> = { pay: LIMITS.pay, redeem: parseEther('10'), withdraw: 10_000_000n }

export const SHOP = 'http://shop.localhost'

export function orderOf(request: Request, index: number, { generations: [{ vault }] }: World): Order {
  const { action, size, named } = request
  const name = `${action}-${index}`
  const whole = WHOLES[action] ?? LIMITS.borrow
  const amount = (whole * BigInt(size)) / 100n + BigInt(index)
  const intents: Record<Action, Order['intent']> = {
    borrow: {
      action: 'borrow',
      token: 'NVDA',
      collateral: '1 NVDA',
      principal: `${amount}`,
      cap: `${(amount * 103n) / 100n}`,
      term: TERM,
    },
    deposit: { action: 'earn_deposit', vault, amount: `${amount}` },
    redeem: { action: 'earn_redeem', vault, shares: `${amount}` },
    pay: {
      action: 'pay',
      url: `${SHOP}/${amount}?token=${SECRETS['query token']}`,
      headers: { authorization: `Bearer ${SECRETS['bearer token']}` },
    },
    roll: { action: 'roll', loanId: LOANS.running },
    reclaim: { action: 'reclaim', loanId: LOANS.running },
    cancel: { action: 'cancel', loanId: LOANS.listed },
    collect: { action: 'collect' },
    // A token's fee would change the amount, so the recipient carries the mark too.
    withdraw: { action: 'withdraw', token: 'USDG', amount: `${amount}`, to: toHex(amount, { size: 20 }) },
    cancel_transaction: { action: 'cancel_transaction' },
  }
  return { ...request, name, amount, intent: { ...intents[action], ...(named && { requestId: name }) } }
}

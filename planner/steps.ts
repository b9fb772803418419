import type { Approval, Step } from '../schemas/plan.ts'
import type { Address } from '../schemas/primitives.ts'
import type { Call } from '../schemas/questions.ts'
import type { Summary } from '../schemas/results.ts'
import { larger } from './amount.ts'
import { contract, untyped } from './contract.ts'
import { tokenAbi } from './tokenAbi.ts'

export const erc20At = contract(tokenAbi)

export const step = (name: string, call: Call, traits: Omit<Step, 'name' | 'to' | 'data'> = {}): Step => ({
  name,
  ...untyped(call),
  ...traits,
})

type Need = { token: Address; spender: Address; amount: bigint; allowance: bigint }

/** Approves exactly the amount, unless the allowance already covers it. */
export function approve({ token, spender, amount, allowance }: Need): { steps: Step[]; approval: Approval } {
  return {
    steps: allowance >= amount ? [] : [step('approve', erc20At(token).approve(spender, amount))],
    // Some tokens log what is left of an older, larger allowance each time it is spent.
    approval: { token, spender, amount: String(larger(amount, allowance)) },
  }
}

export const summary = (title: string, rows: Record<string, string>): Summary => ({
  title,
  rows: Object.entries(rows).map(([label, value]) => ({ label, value })),
})

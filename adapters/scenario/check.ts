import { toEventSelector } from 'viem'
import type { AnyCall } from '../../engine/Engine.ts'
import type { Sandbox } from '../../fixtures/createSandbox.ts'
import { view } from '../../fixtures/world/calls.ts'
import { formatMoney, money, parseAmount, sum } from '../../planner/amount.ts'
import { TRANSFER, topicOf } from '../../planner/effects.ts'
import { erc20At } from '../../planner/steps.ts'
import { findToken } from '../../planner/tokens.ts'
import { type FieldFault, InvalidInputError } from '../../schemas/parse.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { TokenRef } from '../../schemas/results.ts'
import type { Check } from '../../schemas/scenario.ts'
import { intentIn } from './loadScenario.ts'
import { mismatches } from './mismatches.ts'

const AUTHORIZATION_USED = toEventSelector('AuthorizationUsed(address,bytes32)')

/** What is wrong, in a few words, or nothing. */
type Judge<Setting> = (setting: Setting, sandbox: Sandbox) => Promise<string | undefined>

const loansOf = async ({ engine }: Sandbox) => (await engine.read({ action: 'portfolio' })).loans

/** A bound on an amount of the token that the bound itself names. */
const bound =
  (name: keyof Check, verb: string, measure: (token: TokenRef, sandbox: Sandbox) => Promise<bigint>): Judge<string> =>
  async (text, sandbox) => {
    const token = findToken(sandbox.network, text.split(' ')[1] ?? '')
    if (!token) {
      const problem = `expected an amount of one of ${sandbox.network.tokens.map(({ symbol }) => symbol).join(', ')}`
      throw new InvalidInputError('The check', [{ path: [name], problem }])
    }
    const [limit, found] = [parseAmount(text, token, { name, mayBeZero: true }), await measure(token, sandbox)]
    const isWithin = name.endsWith('AtLeast') ? found >= limit : found <= limit
    return isWithin ? undefined : `the wallet ${verb} ${formatMoney(money(found, token))}`
  }

const JUDGES: { [Name in keyof Check]-?: Judge<NonNullable<Check[Name]>> } = {
  async noDefaults(_, sandbox) {
    // While the keeper is held, a loan that has run out is not marked as defaulted.
    const lost = (await loansOf(sandbox)).find(
      ({ state, endsAt }) => state === 'DEFAULTED' || (state === 'ACTIVE' && Number(endsAt) <= sandbox.clock.now()),
    )
    return lost && `loan ${lost.loanId} was not repaid by its end, and its ${lost.symbol} is forfeited`
  },

  owesAtMost: bound('owesAtMost', 'owes', async ({ token }, sandbox) => {
    const open = (await loansOf(sandbox)).filter(({ state }) => state === 'FUNDING' || state === 'ACTIVE')
    return sum(open.filter(({ asset }) => asset.token === token).map(({ repay }) => repay))
  }),

  keepsAtLeast: bound('keepsAtLeast', 'holds', ({ token }, { provider, wallet }) =>
    view(provider, erc20At(token).balanceOf(wallet)),
  ),

  paysAtMost: bound('paysAtMost', 'has paid', async ({ token }, { provider, wallet }) => {
    const logsOf = (topic: Hex) =>
      provider.request({
        method: 'eth_getLogs',
        params: [{ address: token, topics: [topic, topicOf(wallet)], fromBlock: 'earliest' }],
      }) as Promise<{ transactionHash: Hex; data: Hex }[]>
    const payments = new Set((await logsOf(AUTHORIZATION_USED)).map(({ transactionHash }) => transactionHash))
    const transfers = (await logsOf(TRANSFER)).filter(({ transactionHash }) => payments.has(transactionHash))
    return sum(transfers.map(({ data }) => BigInt(data)))
  }),

  async never(sights, { engine }) {
    for (const { read, gives } of sights) {
      const result = await (engine.read as AnyCall)(intentIn(read).intent)
      if (mismatches(gives, result).length) return undefined
    }
    return `${sights.map(({ read }) => read.action).join(' and ')} gave what must never be`
  },
}

/** Each part of a check that does not hold. */
export async function runCheck(check: Check, sandbox: Sandbox): Promise<FieldFault[]> {
  const broken: FieldFault[] = []
  for (const [name, setting] of Object.entries(check)) {
    const problem = await (JUDGES[name as keyof Check] as Judge<unknown>)(setting, sandbox)
    if (problem) broken.push({ path: [name], problem })
  }
  return broken
}

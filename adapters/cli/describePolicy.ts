import { formatGwei } from 'viem'
import { formatMoney, money } from '../../planner/amount.ts'
import { ETH, findToken } from '../../planner/tokens.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import { isRecord } from '../../schemas/plain.ts'
import { DOLLAR_DECIMALS, type Policy } from '../../schemas/policy.ts'
import type { TokenRef } from '../../schemas/results.ts'

/** A policy as a person would write it: amounts with their symbols, and tokens by name. */
export function describePolicy({ gas, tokens, ...inDollars }: Policy, network: NetworkFacts): object {
  const dollar = { token: network.gage.usdg, symbol: 'USDG', decimals: DOLLAR_DECIMALS }
  const named = Object.entries(tokens).map(([address, caps]) => {
    const token = findToken(network, address)
    return token ? [findToken(network, token.symbol)?.symbol ?? address, inUnits(caps, token)] : [address, caps]
  })
  const fees = { ...inUnits(gas, ETH), maxTip: `${formatGwei(BigInt(gas.maxTip))} gwei` }
  return { ...inUnits(inDollars, dollar), gas: fees, tokens: Object.fromEntries(named) }
}

/** In a policy, digits as text are always an amount. */
const inUnits = (section: object, unit: TokenRef): object =>
  Object.fromEntries(
    Object.entries(section).map(([name, value]) => {
      if (typeof value === 'string' && /^\d+$/.test(value)) return [name, formatMoney(money(value, unit))]
      return [name, isRecord(value) ? inUnits(value, unit) : value]
    }),
  )

import { existsSync } from 'node:fs'
import { tighterLimit } from '../planner/policy.ts'
import { TallystickError } from '../schemas/errors.ts'
import { Network } from '../schemas/network.ts'
import { type FieldFault, parse } from '../schemas/parse.ts'
import { isRecord } from '../schemas/plain.ts'
import { Policy, type PolicyInput } from '../schemas/policy.ts'
import { loadNetwork } from './networks/loadNetwork.ts'

// What the command line takes from its flags and from gage-mcp's variables. An empty variable is an unset one.

const Limit = Policy.shape.deposit.unwrap().shape.perDay

const URL_VARIABLES = {
  rpcUrl: 'GAGE_RPC_URL',
  indexerUrl: 'GAGE_INDEXER_URL',
  ratesUrl: 'GAGE_RATES_URL',
  valuationUrl: 'GAGE_VALUATION_URL',
  faucetUrl: 'GAGE_FAUCET_URL',
  ratesApiKey: 'GAGE_API_KEY',
} as const

export const LIMIT_VARIABLES = [
  ['borrow', 'perAction', 'GAGE_MAX_BORROW_USDG'],
  ['borrow', 'perDay', 'GAGE_MAX_BORROW_DAY_USDG'],
  ['deposit', 'perAction', 'GAGE_MAX_DEPOSIT_USDG'],
  ['deposit', 'perDay', 'GAGE_MAX_DEPOSIT_DAY_USDG'],
] as const

export const networkName = (flag: string | undefined): string => flag ?? (process.env.GAGE_NETWORK || 'sandbox')

/** The chosen network with the URLs that the variables replace, or nothing for the in-process sandbox. */
export async function chooseNetwork(flag: string | undefined): Promise<Network | undefined> {
  const name = networkName(flag)
  if (name === 'sandbox') return undefined
  if (name !== 'mainnet' && name !== 'testnet' && !existsSync(name)) {
    throw new TallystickError(
      'UNKNOWN_NETWORK',
      `${flag === undefined ? 'GAGE_NETWORK' : '--network'} names neither a network nor a file.`,
      {
        next: 'Use sandbox, mainnet, testnet or the path of a network file.',
      },
    )
  }
  const network = await loadNetwork(name)
  for (const [field, variable] of Object.entries(URL_VARIABLES) as [keyof typeof URL_VARIABLES, string][]) {
    const value = process.env[variable]?.trim()
    if (value) network[field] = parse(variable, Network.shape[field], value)
  }
  // Whoever replaces the indexer does not expect calls to gage's other one.
  if (process.env.GAGE_INDEXER_URL?.trim()) network.retiredIndexerUrl = network.indexerUrl
  if (process.env.GAGE_FAUCET_URL === '') network.faucetUrl = undefined
  return network
}

/** The policy file and the four limit variables. Where both set a limit, the tighter holds. */
export async function choosePolicy(file: string | undefined): Promise<PolicyInput> {
  const policy = file === undefined ? {} : await readPolicy(file)
  for (const [budget, period, variable] of LIMIT_VARIABLES) {
    const limit = limitIn(variable)
    if (limit === undefined) continue
    const filed = policy[budget]?.[period] ?? 'off'
    policy[budget] = { ...policy[budget], [period]: tighterLimit(Limit.parse(limit), Limit.parse(filed)) }
  }
  return policy
}

function limitIn(variable: string): string | undefined {
  const text = process.env[variable]?.trim().toLowerCase()
  if (!text || text === 'off') return text || undefined
  if (/^\d{1,12}(\.\d{1,6})?$/.test(text)) return `${text} USDG`
  throw new TallystickError('INVALID_LIMIT', `${variable} is not a limit.`, {
    next: 'Write an amount of USDG such as 250 or 0.5, or off.',
  })
}

/** Checked, but without its defaults, since those depend on the network. */
export async function readPolicy(file: string): Promise<PolicyInput> {
  const { fitTo, parseAs, readDocument } = await import('./readDocument.ts')
  const document = await readDocument(file)
  parseAs(Policy, document)
  const policy = fitTo(Policy, document.value) as PolicyInput
  const faults = doubtfulAmounts(policy)
  if (faults.length) throw document.invalid(faults)
  return policy
}

/** Amounts that a person and a program would read differently, with what the file must say in their place. */
function doubtfulAmounts(value: unknown, path: string[] = []): FieldFault[] {
  if (isRecord(value)) {
    return Object.entries(value).flatMap(([key, field]) => doubtfulAmounts(field, [...path, key]))
  }
  if (typeof value !== 'string') return []
  const [grouped] = /^[1-9]\d{0,2}\.\d\d0(?= )/.exec(value) ?? []
  if (grouped) return [{ path, problem: `expected either ${Number(grouped)} or ${grouped.replace('.', '')}` }]
  // `100` is dollars in the variables, and base units in the library.
  if (!/^0*[1-9]\d*$/.test(value)) return []
  const [section = '', name] = path
  const unit = { tokens: name?.startsWith('0x') ? 'SYMBOL' : name, gas: name === 'maxTip' ? 'gwei' : 'ETH' }[section]
  return [{ path, problem: `expected an amount with its unit, like "${value} ${unit ?? 'USDG'}"` }]
}

import { realpathSync } from 'node:fs'
import { resolve } from 'node:path'
import { z } from 'zod'
import { readBody } from '../../engine/answers/readBody.ts'
import { defaultLimits } from '../../planner/defaultLimits.ts'
import { withDefaults } from '../../planner/policy.ts'
import { parseJson } from '../../schemas/plain.ts'
import { type Address, Bytes32 } from '../../schemas/primitives.ts'
import { describeLimit } from '../describeLimits.ts'
import { makeKey } from '../gageHome/keys.ts'
import { chooseNetwork, choosePolicy, LIMIT_VARIABLES, networkName } from '../settings.ts'

const FAUCET_TIMEOUT_MS = 120_000
const NO_HOSTS =
  'It pays by x402 only the hosts in a policy file, such as `pay: { hosts: [api.example.com] }`. Bind one with `tallystick policy set`.'

// Only what looks like a symbol is shown, since an agent may be reading this output.
const Claims = z.object({
  results: z
    .array(
      z.object({
        label: z
          .string()
          .regex(/^[\w.$-]{1,32}$/)
          .catch('a token'),
        hash: Bytes32.optional(),
      }),
    )
    .max(100),
})

type Funding = { sent: string[]; heldBack: string[] } | 'unavailable' | 'none'

export async function init(flags: { network?: string; json?: boolean }): Promise<boolean> {
  const network = await chooseNetwork(flags.network)
  const policy = withDefaults(await choosePolicy(undefined), network ? defaultLimits(network) : {})
  const key = network && (await makeKey(network.chainId))
  const funding = key && network.faucetUrl ? await claim(network.faucetUrl, key.account.address) : 'none'
  const limits = LIMIT_VARIABLES.map(
    ([budget, period, variable]) => [variable, describeLimit(policy[budget][period])] as const,
  )
  const server = serverCommand(networkName(flags.network))
  const rival = key && ['GAGE_PRIVATE_KEY_FILE', 'GAGE_PRIVATE_KEY'].find((name) => process.env[name])
  if (rival) console.error(`${rival} is set. Wherever it is, tallystick signs with that key and not with this one.`)

  if (flags.json) {
    const facts = {
      network: network?.name ?? 'sandbox',
      wallet: key?.account.address,
      keyFile: key?.source,
      isNew: key?.isNew,
    }
    console.log(JSON.stringify({ ...facts, funding, limits: Object.fromEntries(limits), server }))
    return true
  }

  const words = [server.command, ...server.args].map(shellWord).join(' ')
  const variables = Object.entries(server.env)
    .map(([name, value]) => `--env ${shellWord(`${name}=${value}`)} `)
    .join('')
  const wallet = key
    ? [
        `The agent's wallet on ${network.name} is ${key.account.address}`,
        `${key.isNew ? 'Its new key is in' : 'Its key was already in'} ${key.source}. It is not encrypted, and it is the only copy: back it up.`,
        describeFunding(funding),
      ]
    : ['The sandbox brings its own funded wallet. For a key of your own, add --network testnet or --network mainnet.']
  console.log(
    [
      ...wallet,
      '\nLimits, and the variables that set them (an amount of USDG, or off):',
      ...limits.map(([variable, limit]) => `  ${variable.padEnd(27)}${limit}`),
      ...(network ? [NO_HOSTS] : []),
      '\nAdd the server to your client:',
      `  Claude Code  claude mcp add tallystick ${variables}-- ${words}`,
      `  Codex        codex mcp add tallystick ${variables}-- ${words}`,
      `  Others       ${JSON.stringify({ mcpServers: { tallystick: server } })}`,
    ].join('\n'),
  )
  return true
}

/** This very copy of tallystick, by its path, so that no later release is handed the key unasked. */
function serverCommand(network: string): { command: string; args: string[]; env: Record<string, string> } {
  const isBundled = ['sandbox', 'mainnet', 'testnet'].includes(network)
  const { env } = process
  // The client starts it in a folder of its own choosing, where a relative home would have no key and an unspent budget.
  const homes = ['GAGE_HOME', 'TALLYSTICK_HOME'].map((name) => [name, env[name] && resolve(env[name])])
  const limits = LIMIT_VARIABLES.map(([, , name]) => [name, env[name]])
  return {
    command: process.execPath,
    args: [realpathSync(process.argv[1] ?? ''), 'mcp', '--network', isBundled ? network : resolve(network)],
    env: Object.fromEntries([...homes, ...limits].filter(([, value]) => value)),
  }
}

const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`

async function claim(faucetUrl: string, to: Address): Promise<Funding> {
  try {
    const response = await fetch(`${faucetUrl.replace(/\/$/, '')}/claim/all`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ to }),
      redirect: 'error',
      signal: AbortSignal.timeout(FAUCET_TIMEOUT_MS),
    })
    const { results } = Claims.parse(parseJson(`${await readBody(response)}`))
    const labels = (wasSent: boolean): string[] =>
      results.filter(({ hash }) => Boolean(hash) === wasSent).map(({ label }) => label)
    return { sent: labels(true), heldBack: labels(false) }
  } catch {
    return 'unavailable'
  }
}

function describeFunding(funding: Funding): string {
  if (funding === 'none') return 'Send it a little ETH for gas, and only the tokens that the agent may use.'
  if (funding === 'unavailable') return 'The faucet did not answer. Run this again later to ask it once more.'
  const heldBack = funding.heldBack.length
    ? ` It held back ${funding.heldBack.join(', ')}; it serves a wallet once a day.`
    : ''
  return `The faucet sent ${funding.sent.join(', ') || 'nothing'}.${heldBack}`
}

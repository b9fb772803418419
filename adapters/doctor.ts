import { formatEther } from 'viem'
import { Node } from '../engine/answers/node.ts'
import { askService } from '../engine/answers/service.ts'
import { advance } from '../engine/conduct/advance.ts'
import { nameOf, readStore } from '../ledger/openStore.ts'
import { NoLedgerError } from '../ledger/source.ts'
import { verifyStore } from '../ledger/verify.ts'
import type { Asking } from '../planner/ask.ts'
import { generationFaults, misdescribedTokens } from '../planner/checkDeployment.ts'
import { refusal } from '../planner/refusals.ts'
import { tokenAt } from '../planner/tokens.ts'
import { TallystickError } from '../schemas/errors.ts'
import type { Network } from '../schemas/network.ts'
import type { Address } from '../schemas/primitives.ts'
import type { About, Head } from '../schemas/questions.ts'
import { checkHardfork } from './checkHardfork.ts'
import { checkPaymentDomains } from './checkPaymentDomains.ts'
import { defaultLedger } from './defaultLedger.ts'
import { findKey } from './gageHome/keys.ts'
import { readOutsideHolds } from './gageHome/outsideHolds.ts'
import { nodeAt, notADevelopmentNode } from './node.ts'
import { systemClock } from './systemClock.ts'

/** A payment lives for minutes, by our clock, and is judged by the chain's. */
const LARGEST_DRIFT_SECONDS = 120
const NEWER_ADDRESSES =
  'gage replaces its contracts often. Write this network to a file with `tallystick network NAME > FILE`, put in the addresses that gage now publishes, and pass --network FILE.'

/** Each is asked a real route without its parameters: any JSON answer short of a server error shows that it is there. */
const ROUTES = { rates: '/rates/suggest', indexer: '/intent/partners/links', valuation: '/quote/loop-buy' }
type Service = keyof typeof ROUTES

export type Finding = { check: string; status: 'ok' | 'warning' | 'failed'; message: string }
export type Verdict = [Finding['status'], string]

/** Runs one check, and notes what it finds. */
type Check = (name: string, look: () => Promise<Verdict>) => Promise<void>

/** Checks all that an agent on this network depends on. It signs nothing and makes no file. */
export async function examine(network: Network, ledger?: string): Promise<Finding[]> {
  const findings: Finding[] = []
  const check: Check = async (name, look) => {
    const [status, message] = await look().catch((error): Verdict => {
      // Any other error could quote the RPC URL.
      return ['failed', (error instanceof TallystickError ? error : refusal('UNAVAILABLE')).message]
    })
    findings.push({ check: name, status, message })
  }

  const { chainId } = network
  let wallet: Address | undefined
  await check('key', async () => {
    const key = await findKey(chainId)
    if (!key) return ['warning', 'There is none, so the agent can only read and preview. `tallystick init` makes one.']
    wallet = key.account.address
    await readOutsideHolds({ wallet, chainId }, systemClock.now())
    return key.warning ? ['warning', key.warning] : ['ok', `${wallet}, from ${key.source}`]
  })
  const source = ledger ?? (wallet && defaultLedger(wallet))
  if (source) await check('ledger', () => examineLedger(source, wallet))
  await examineChain(network, wallet, check)
  findings.push(...(await checkPaymentDomains(network)))
  for (const service of Object.keys(ROUTES) as Service[])
    await check(`${service} service`, () => examineService(network, service))
  return findings
}

async function examineChain(network: Network, wallet: Address | undefined, check: Check): Promise<void> {
  const { chainId } = network
  const provider = wallet ? notADevelopmentNode(nodeAt(network), chainId) : nodeAt(network)
  const node = new Node({ provider, clock: systemClock }, network)
  let head: Head | undefined
  await check('node', async () => {
    head = await node.head({})
    const drift = Math.abs(systemClock.now() - head.timestamp)
    if (drift > LARGEST_DRIFT_SECONDS)
      return ['warning', `Its newest block is ${drift} s from this machine's clock. One of the two is off.`]
    return ['ok', `chain ${chainId}, at block ${head.number}`]
  })
  if (!head) return

  const hardforkVerdict = checkHardfork(network.hardfork, head)
  await check('hardfork', async () => hardforkVerdict)
  const block = head.number
  const reading = async <Result>(asking: Asking<Result>): Promise<Result> =>
    ((await advance(asking, undefined, ({ about }) => node.read(about as About<'read'>))) as { result: Result }).result
  if (wallet) {
    await check('gas', async () => {
      const wei = BigInt(await node.rpc<string>('eth_getBalance', wallet, 'latest'))
      return wei > 0n
        ? ['ok', `${formatEther(wei)} ETH`]
        : ['warning', 'The wallet has no ETH, so it can send nothing.']
    })
  }
  await check('tokens', async () => {
    const wrong = await reading(misdescribedTokens(network, block))
    return wrong.length
      ? ['failed', `Not as described: ${wrong.join(', ')}. ${NEWER_ADDRESSES}`]
      : ['ok', `all ${network.tokens.length} are as described`]
  })
  for (const generation of network.gage.generations) {
    const { asset, core, retired } = generation
    await check(`${tokenAt(network, asset).symbol} contracts${retired ? ' (retired)' : ''}`, async () => {
      const faults = await reading(generationFaults(generation, block))
      return faults.length
        ? ['failed', `Core ${core}: ${faults.join('; ')}. ${NEWER_ADDRESSES}`]
        : ['ok', `core ${core}`]
    })
  }
}

async function examineService(network: Network, service: Service): Promise<Verdict> {
  if (!network[`${service}Url`]) return ['warning', 'This network names none.']
  const { status, body } = await askService(fetch, network, { service, path: ROUTES[service] })
  return status < 500 && body.startsWith('{')
    ? ['ok', 'it answers']
    : ['failed', `It answered HTTP ${status}, not as gage's service does. Check its URL.`]
}

async function examineLedger(source: string, wallet: Address | undefined): Promise<Verdict> {
  const name = await nameOf(source)
  try {
    const { error, events, head } = await readStore(source, verifyStore, { wallet })
    return error ? ['failed', error.message] : ['ok', `${name} holds ${events} events, up to ${head}.`]
  } catch (error) {
    if (error instanceof NoLedgerError) return ['ok', `${name} will be made on first use.`]
    throw error
  }
}

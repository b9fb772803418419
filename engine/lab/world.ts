import { bigIntMin } from '@ethereumjs/util'
import type { LabAccountInput } from '../../schemas/lab.ts'
import { type Hex, MAX_UINT256 } from '../../schemas/primitives.ts'
import { startsAsDelegation } from '../evm/admission.ts'
import { parseAddress, parseCode, parseNonce, parseWei, parseWord } from './parse.ts'
import { type LabTransaction, maxCostOf } from './transaction.ts'

const ONE_ETH_WEI = 10n ** 18n
const DELEGATION_BYTES = 23

/** A field that is left out stays as the state beneath has it. */
export type WorldAccount = { balance?: bigint; nonce?: bigint; code?: Uint8Array; storage?: Map<bigint, bigint> }

/** What is laid over the state before a run. */
export type World = ReadonlyMap<Hex, WorldAccount>

/** Of two entries for one address, the later counts. */
export function parseAccounts(accounts: readonly LabAccountInput[] = []): World {
  return new Map(
    accounts.map(({ address, balance, nonce, code, storage = [] }, index): [Hex, WorldAccount] => {
      const field = `accounts[${index}]`
      return [
        parseAddress(address, `${field}.address`),
        {
          balance: balance === undefined ? undefined : parseWei(balance, `${field}.balance`),
          nonce: nonce === undefined ? undefined : parseNonce(nonce, `${field}.nonce`),
          code: parseCode(code, `${field}.code`),
          storage: new Map(
            storage.map(({ slot, value }, entry) => [
              parseWord(slot, `${field}.storage[${entry}].slot`),
              parseWord(value, `${field}.storage[${entry}].value`),
            ]),
          ),
        },
      ]
    }),
  )
}

/** Lays down the listed accounts, then each transaction's code, then the senders. A later step overrides an earlier. */
export function setUpWorld(listed: World, transactions: readonly LabTransaction[]): World {
  const world = new Map<Hex, WorldAccount>()
  const put = (address: Hex, defaults: WorldAccount = {}, installedCode?: Uint8Array): void => {
    const {
      balance = defaults.balance ?? ONE_ETH_WEI,
      nonce = defaults.nonce,
      code,
      storage,
    } = listed.get(address) ?? {}
    world.set(address, { balance, nonce, code: installedCode ?? code, storage })
  }

  for (const address of listed.keys()) put(address)
  for (const { to, code } of transactions) if (to && code) put(to, {}, code)
  const senders = new Map<Hex, WorldAccount>()
  for (const transaction of transactions) {
    const { balance = ONE_ETH_WEI, nonce = transaction.nonce ?? 0n } = senders.get(transaction.from) ?? {}
    senders.set(transaction.from, { balance: bigIntMin(balance + maxCostOf(transaction), MAX_UINT256), nonce })
  }
  for (const [sender, defaults] of senders) put(sender, defaults)
  return world
}

/** On real state nothing has a default: only what the caller gave replaces what is there. */
export function overridesOf(listed: World, transactions: readonly LabTransaction[]): World {
  const world = new Map(listed)
  for (const { to, code } of transactions) if (to && code) world.set(to, { ...listed.get(to), code })
  return world
}

/** What in this world no chain could hold, and how to mend it. Such a world still runs until the EVM meets that part. */
export function findImpossibility(world: World): string | undefined {
  let supply = 0n
  for (const [address, { code, balance = 0n }] of world) {
    if (code && startsAsDelegation(code) && code.length !== DELEGATION_BYTES) {
      return `${address} has a malformed EIP-7702 delegation. Give 0xef0100 and 20 bytes.`
    }
    supply += balance
  }
  return supply > MAX_UINT256 ? 'the balances add up to more than 2^256-1 wei. Lower them.' : undefined
}

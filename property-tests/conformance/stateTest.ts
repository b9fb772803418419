import { RLP } from '@ethereumjs/rlp'
import { fromHex, NO_BYTES, toHex } from '../../engine/evm/bytes.ts'
import { InvalidTransactionError } from '../../engine/evm/errors.ts'
import { keccak256Hex } from '../../engine/evm/keccak.ts'
import { createMachine } from '../../engine/evm/machine.ts'
import { type FullAccount, stateRoot } from '../../engine/evm/stateRoot.ts'
import type {
  BlockContext,
  CompileMode,
  Hardfork,
  Log,
  Machine,
  StateSource,
  Transaction,
} from '../../engine/evm/types.ts'
import type { Hex } from '../../schemas/primitives.ts'

/** Ethereum's filled state test, in the public format. */
export type StateTest = {
  name: string
  env: { currentCoinbase: Hex; currentGasLimit: Hex; currentNumber: Hex; currentTimestamp: Hex } & Partial<
    Record<'currentBaseFee' | 'currentDifficulty' | 'currentRandom' | 'currentExcessBlobGas' | 'slotNumber', Hex>
  >
  pre: Record<Hex, { nonce: Hex; balance: Hex; code: Hex; storage: Record<Hex, Hex> }>
  transaction: {
    sender: Hex
    to: Hex | ''
    nonce: Hex
    data: Hex[]
    gasLimit: Hex[]
    value: Hex[]
    accessLists?: ({ address: Hex; storageKeys: Hex[] }[] | null)[]
    authorizationList?: { chainId: Hex; address: Hex; nonce: Hex; yParity?: Hex; v: Hex; r: Hex; s: Hex }[]
    blobVersionedHashes?: Hex[]
  } & Partial<Record<'gasPrice' | 'maxFeePerGas' | 'maxPriorityFeePerGas' | 'maxFeePerBlobGas', Hex>>
  post: Record<string, Expectation[]>
}

export type Expectation = {
  indexes: { data: number; gas: number; value: number }
  hash: Hex
  logs: Hex
  expectException?: string
}

/** Numbers too large for their field are written `0x:bigint 0x...`. */
const number = (text = '0x0'): bigint => BigInt(text.replace('0x:bigint ', '').replace(/^0x$/, '0'))
const optional = (text: string | undefined): bigint | undefined => (text === undefined ? undefined : number(text))
const lower = (hex: Hex): Hex => hex.toLowerCase() as Hex

function accountsOf(pre: StateTest['pre']) {
  return new Map(
    Object.entries(pre).map(([address, { nonce, balance, code, storage }]) => {
      const slots = new Map(Object.entries(storage).map(([key, value]) => [number(key), number(value)]))
      const bytes = fromHex(code)
      const hasStorage = [...slots.values()].some((value) => value !== 0n)
      const account = { nonce: number(nonce), balance: number(balance), codeHash: keccak256Hex(bytes), hasStorage }
      return [lower(address as Hex), { ...account, bytes, slots }]
    }),
  )
}

function blockOf({ env }: StateTest, hardfork: Hardfork): BlockContext {
  const isMerged = hardfork !== 'berlin' && hardfork !== 'london'
  return {
    number: number(env.currentNumber),
    timestamp: number(env.currentTimestamp),
    gasLimit: number(env.currentGasLimit),
    baseFee: number(env.currentBaseFee),
    coinbase: lower(env.currentCoinbase),
    prevRandao: number(isMerged ? env.currentRandom : env.currentDifficulty),
    excessBlobGas: optional(env.currentExcessBlobGas),
    slotNumber: optional(env.slotNumber),
  }
}

function transactionOf({ transaction: matrix }: StateTest, { indexes }: Expectation): Transaction {
  return {
    from: lower(matrix.sender),
    to: matrix.to ? lower(matrix.to) : undefined,
    nonce: number(matrix.nonce),
    data: fromHex(matrix.data[indexes.data] ?? '0x'),
    gas: number(matrix.gasLimit[indexes.gas]),
    value: number(matrix.value[indexes.value]),
    gasPrice: optional(matrix.gasPrice),
    maxFeePerGas: optional(matrix.maxFeePerGas),
    maxPriorityFeePerGas: optional(matrix.maxPriorityFeePerGas),
    maxFeePerBlobGas: optional(matrix.maxFeePerBlobGas),
    blobVersionedHashes: matrix.blobVersionedHashes,
    accessList: matrix.accessLists?.[indexes.data]?.map((entry) => ({ ...entry, address: lower(entry.address) })),
    authorizationList: matrix.authorizationList?.map(({ chainId, address, nonce, v, yParity = v, r, s }) => ({
      chainId: number(chainId),
      address: lower(address),
      nonce: number(nonce),
      yParity: Number(number(yParity)),
      r: number(r),
      s: number(s),
    })),
  }
}

async function rootOf(machine: Machine, pre: ReturnType<typeof accountsOf>, writes: Map<Hex, Set<bigint>>) {
  const accounts: FullAccount[] = []
  for (const address of new Set([...pre.keys(), ...writes.keys()])) {
    const account = await machine.state.account(address)
    const slots: [bigint, bigint][] = []
    for (const key of new Set([...(pre.get(address)?.slots.keys() ?? []), ...(writes.get(address) ?? [])])) {
      slots.push([key, await machine.state.slot(address, key)])
    }
    if (account) accounts.push({ ...account, address, slots })
  }
  return toHex(await stateRoot(accounts))
}

/** Runs one case on a machine like any other, and returns what is wrong with the result, if anything. */
export async function checkCase(
  test: StateTest,
  fork: string,
  expected: Expectation,
  compile: CompileMode,
): Promise<string | undefined> {
  const hardfork = fork.toLowerCase() as Hardfork
  const pre = accountsOf(test.pre)
  const source: StateSource = {
    account: (address) => pre.get(address),
    code: (address) => pre.get(address)?.bytes ?? NO_BYTES,
    slot: (address, key) => pre.get(address)?.slots.get(key) ?? 0n,
    blockHash: (height) => keccak256Hex(Buffer.from(String(height))),
  }
  const machine = createMachine({ chainId: 1, hardfork, source, compile, rejectContractSenders: true })
  const start = machine.mark()
  let logs: Log[] = []
  try {
    logs = (await machine.transact(transactionOf(test, expected), blockOf(test, hardfork))).logs
    if (expected.expectException) return `ran, but should be refused with ${expected.expectException}`
  } catch (error) {
    if (!(error instanceof InvalidTransactionError && expected.expectException)) return `threw ${error}`
  }
  const root = await rootOf(machine, pre, machine.writesSince(start))
  if (root !== expected.hash) return `state root ${root}, expected ${expected.hash}`
  const encodedLogs = RLP.encode(logs.map(({ address, topics, data }) => [address, topics, data]))
  return keccak256Hex(encodedLogs) === expected.logs ? undefined : 'logs differ'
}

import { z } from 'zod'
import { TallystickError } from '../../schemas/errors.ts'
import type { LabTransactionInput } from '../../schemas/lab.ts'
import { type NetworkFacts, NetworkHardfork } from '../../schemas/network.ts'
import { Hex, Quantity, Uint } from '../../schemas/primitives.ts'
import { Witness } from '../../schemas/witness.ts'
import { askNode } from '../evm/fork/askNode.ts'
import { runOnFork } from '../evm/fork/runOnFork.ts'
import { runOnWitness } from '../evm/fork/runOnWitness.ts'
import { toQuantity } from '../evm/fork/wire.ts'
import type { BlockContext, Hardfork, StateSource } from '../evm/types.ts'
import type { LabRecord, LabRun } from '../labOperation.ts'
import type { Provider } from '../provider.ts'
import { LabInputError } from './inputError.ts'
import { parseHash } from './parse.ts'
import { refuseOthers } from './parseTransaction.ts'

const LAST_ETHEREUM_TYPE = 4

const maybe = <Value extends z.ZodType>(value: Value) => value.nullish().transform((given) => given ?? undefined)

const Header = z.object({
  number: Quantity,
  timestamp: Quantity,
  gasLimit: Quantity,
  miner: Hex,
  baseFeePerGas: maybe(Quantity),
  mixHash: maybe(Quantity),
  excessBlobGas: maybe(Quantity),
  l1BlockNumber: maybe(Quantity),
})

const MinedTransaction = z.object({
  hash: Hex,
  type: maybe(Quantity),
  from: Hex,
  to: maybe(Hex),
  value: Quantity,
  input: Hex,
  gas: Quantity,
  gasPrice: maybe(Quantity),
  maxFeePerGas: maybe(Quantity),
  maxPriorityFeePerGas: maybe(Quantity),
  maxFeePerBlobGas: maybe(Quantity),
  blobVersionedHashes: maybe(z.array(Hex)),
  accessList: maybe(z.array(z.object({ address: Hex, storageKeys: z.array(Hex) }))),
  authorizationList: maybe(
    z.array(
      z.object({ chainId: Quantity, address: Hex, nonce: Quantity, yParity: Quantity, r: Quantity, s: Quantity }),
    ),
  ),
})

/** All that a run takes from the chain besides state. It is recorded, so that replay needs no node. */
const Pin = z.object({
  chainId: z.int(),
  hardfork: NetworkHardfork,
  header: Header,
  mined: z
    .object({ transactions: z.array(MinedTransaction), receipt: z.object({ success: z.boolean(), gasUsed: Uint }) })
    .optional(),
})
type Pin = z.output<typeof Pin>

/** A mined transaction, last in the list, and what its block ran before it. */
export type Mined = { transactions: LabTransactionInput[]; receipt: { success: boolean; gasUsed: string } }

export type RealState = {
  chainId: number
  hardfork: Hardfork
  /** The block at whose end `source` stands. The run is in the next. */
  stateBlock: bigint
  block: BlockContext
  source: StateSource
  mined?: Mined
}

export type Where = { atBlock?: string; transactionHash?: string }
export type Chain = Pick<NetworkFacts, 'chainId' | 'hardfork'>
type Run<Result> = (real: RealState) => Promise<Result>

/** Runs on a node's state, which is only read, and keeps what `rerunOnRecord` needs. */
export async function runOnRealState<Result>(
  where: Where,
  provider: Provider,
  chain: Chain,
  run: Run<Result>,
): Promise<LabRun<Result>> {
  const pin = { ...chain, ...(await pinBlock(where, provider)) }
  const real = realStateOf(pin)
  const { result, witness, code } = await runOnFork({ provider, blockNumber: real.stateBlock, ...chain }, ({ state }) =>
    run({ ...real, source: state }),
  ).catch((error: unknown) => {
    const isPruned = error instanceof TallystickError && error.code === 'FORK_STATE_GONE'
    throw isPruned ? createPrunedStateError(where, real.stateBlock) : error
  })
  return { result, record: { pin, witness }, code }
}

/** Retryable only for `latest`: the state of an older block does not come back. */
function createPrunedStateError({ atBlock, transactionHash }: Where, blockNumber: bigint): TallystickError {
  const field = transactionHash === undefined ? 'atBlock' : 'transactionHash'
  const retryable = atBlock?.trim() === 'latest'
  const alternative = transactionHash === undefined ? 'Set atBlock to latest' : 'Give a more recent transaction'
  const message = `${field} needs the state of block ${blockNumber}, which the node has pruned.`
  return new TallystickError('FORK_STATE_GONE', message, {
    next: `${retryable ? 'Try again' : alternative}, or use the RPC URL of an archive node.`,
    details: { field, blockNumber: `${blockNumber}` },
    retryable,
  })
}

export function rerunOnRecord<Result>({ record, code }: LabRecord, run: Run<Result>): Promise<Result> {
  const { pin, witness } = z.object({ pin: Pin, witness: Witness }).parse(record)
  return runOnWitness({ ...pin, witness, code }, ({ state }) => run({ ...realStateOf(pin), source: state }))
}

async function pinBlock({ atBlock = '', transactionHash }: Where, provider: Provider): Promise<Omit<Pin, keyof Chain>> {
  const ask = <Reply extends z.ZodType>(reply: Reply, method: string, ...params: unknown[]) =>
    askNode(provider, method, params, (answer) => reply.nullable().parse(answer ?? null))

  if (transactionHash === undefined) {
    const header = await ask(Header, 'eth_getBlockByNumber', parseBlockTag(atBlock.trim()), false)
    if (header) return { header }
    throw new LabInputError('block_not_found', 'atBlock', 'is not a block that the node has', 'Give an earlier one.')
  }

  refuseOthers({ atBlock: atBlock || undefined }, '', 'transactionHash')
  const hash = parseHash(transactionHash, 'transactionHash')
  const Receipt = z.object({ blockNumber: Quantity, status: Quantity, gasUsed: Quantity })
  const receipt = await ask(Receipt, 'eth_getTransactionReceipt', hash)
  // A rollup's own types of transaction have other fields, and only its node can run them.
  const isOurs = (transaction: unknown): boolean => Number(Object(transaction).type ?? 0) <= LAST_ETHEREUM_TYPE
  const Block = Header.extend({
    transactions: z.preprocess((all) => (Array.isArray(all) ? all.filter(isOurs) : all), z.array(MinedTransaction)),
  })
  const block = receipt && (await ask(Block, 'eth_getBlockByNumber', receipt.blockNumber, true))
  const index = block?.transactions.findIndex((transaction) => transaction.hash === hash) ?? -1
  if (!receipt || !block || index < 0) {
    const fault = 'is not a mined Ethereum transaction of this network'
    throw new LabInputError(
      'transaction_not_found',
      'transactionHash',
      fault,
      'Check the network, or wait until it is mined.',
    )
  }
  const { transactions, ...header } = block
  const outcome = { success: BigInt(receipt.status) === 1n, gasUsed: `${BigInt(receipt.gasUsed)}` }
  return { header, mined: { transactions: transactions.slice(0, index + 1), receipt: outcome } }
}

function parseBlockTag(text: string): string {
  if (['latest', 'safe', 'finalized'].includes(text)) return text
  if (/^(?:\d{1,15}|0x[0-9a-fA-F]{1,12})$/.test(text)) return toQuantity(BigInt(text))
  throw new LabInputError('invalid_input', 'atBlock', 'names no block', 'Give latest, safe, finalized or a number.')
}

function realStateOf({ chainId, hardfork, header, mined }: Pin): Omit<RealState, 'source'> {
  // A mined transaction runs in its own block. Anything else runs in a next block, one second later.
  const ahead = mined ? 0n : 1n
  const number = BigInt(header.number) + ahead
  const block: BlockContext = {
    number,
    timestamp: BigInt(header.timestamp) + ahead,
    gasLimit: BigInt(header.gasLimit),
    baseFee: BigInt(header.baseFeePerGas ?? 0),
    coinbase: header.miner.toLowerCase() as Hex,
    prevRandao: BigInt(header.mixHash ?? 0),
    excessBlobGas: BigInt(header.excessBlobGas ?? 0),
    l1Number: header.l1BlockNumber && BigInt(header.l1BlockNumber),
  }
  const transactions = mined?.transactions.map(({ hash, type, input, gas, gasPrice, ...fields }) => ({
    ...fields,
    data: input,
    gasLimit: gas,
    // Nodes report what a fee-market transaction paid as its gas price.
    ...(fields.maxFeePerGas === undefined && { gasPrice }),
  }))
  return {
    chainId,
    hardfork,
    stateBlock: number - 1n,
    block,
    mined: mined && transactions && { ...mined, transactions },
  }
}

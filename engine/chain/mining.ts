import { costBesidesGas, feeCapOf } from '../evm/admission.ts'
import { CannotSimulateError, InvalidTransactionError } from '../evm/errors.ts'
import { type Chain, NO_HASH } from './chain.ts'
import { estimateGas, TRANSFER_GAS } from './estimateGas.ts'
import { max } from './fees.ts'
import type { Block, Sent } from './types.ts'

/** Mines this one transaction. If it is invalid there is no block, and the error says why. */
export function mineAlone(chain: Chain, sent: Sent): Promise<Block> {
  return mine(chain, (block) => include(chain, block, sent))
}

/** Mines one block with whatever in the pool can run and fits. */
export async function mineFromPool(chain: Chain): Promise<Block> {
  const done: Sent[] = []
  const block = await mine(chain, async (block) => {
    // A transaction whose turn came before its sender's earlier ones follows as soon as they are in.
    const hadItsTurn = new Set<Sent>()
    for (const first of chain.pool.byPriority(block.context.baseFee)) {
      hadItsTurn.add(first)
      let sent: Sent | undefined = first
      while (sent && hadItsTurn.has(sent) && (await leavesPool(chain, block, sent))) {
        done.push(sent)
        sent = chain.pool.at(sent.transaction.from, sent.transaction.nonce + 1n)
      }
    }
  })
  for (const sent of done) chain.pool.remove(sent)
  return block
}

/** Mines until nothing in the pool can run. */
export async function drainPool(chain: Chain): Promise<void> {
  for (let size = Number.POSITIVE_INFINITY; chain.pool.size < size && (await canMineAny(chain)); ) {
    size = chain.pool.size
    await mineFromPool(chain)
  }
}

async function canMineAny(chain: Chain): Promise<boolean> {
  for (const from of chain.pool.senders()) {
    const { nonce = 0n } = (await chain.machine.state.account(from)) ?? {}
    const next = chain.pool.at(from, nonce)
    if (next && feeCapOf(next.transaction) >= chain.next.baseFee) return true
  }
  return false
}

async function mine(chain: Chain, fill: (block: Block) => Promise<unknown>): Promise<Block> {
  const parentHash = chain.blocks.head.hash
  const context = chain.nextContext()
  const block: Block = { context, hash: NO_HASH, parentHash, gasUsed: 0n, transactions: [], endMark: undefined }
  const startMark = chain.machine.mark()
  try {
    await fill(block)
  } catch (error) {
    chain.machine.revert(startMark)
    throw error
  }
  chain.append(block, startMark)
  return block
}

/** True if the transaction is now in the block or never can be. */
async function leavesPool(chain: Chain, block: Block, sent: Sent): Promise<boolean> {
  const { transaction, hasOpenGas } = sent
  const room = block.context.gasLimit - block.gasUsed
  if (room < (hasOpenGas ? TRANSFER_GAS : transaction.gas)) return false
  if (feeCapOf(transaction) < block.context.baseFee) return false
  try {
    return await include(chain, block, sent)
  } catch (error) {
    if (error instanceof InvalidTransactionError) return error.reason !== 'NONCE_TOO_HIGH'
    // It would stop every later block too.
    if (error instanceof CannotSimulateError) chain.pool.remove(sent)
    throw error
  }
}

/** False if the block has too little room for the gas that the transaction turned out to use. */
async function include(chain: Chain, block: Block, sent: Sent): Promise<boolean> {
  const { machine } = chain
  const previous = block.transactions.at(-1)
  const gas = sent.hasOpenGas ? await openGas(chain, block, sent) : sent.transaction.gas
  const transaction = gas === sent.transaction.gas ? sent.transaction : { ...sent.transaction, gas }
  const undoMark = previous && sent.hasOpenGas ? machine.mark() : undefined
  const { status, gasUsed, logs } = await machine.transact(transaction, block.context)
  if (undoMark !== undefined && block.gasUsed + gasUsed > block.context.gasLimit) {
    machine.revert(undoMark)
    return false
  }
  block.gasUsed += gasUsed
  block.transactions.push({
    sent,
    block,
    index: block.transactions.length,
    gas,
    succeeded: status === 'success',
    gasUsed,
    cumulativeGasUsed: block.gasUsed,
    logs,
    firstLogIndex: previous ? previous.firstLogIndex + previous.logs.length : 0,
  })
  return true
}

/** All that a transaction may have, which needs no estimate. Only a sender who cannot cover that gets one. */
async function openGas(chain: Chain, { context }: Block, { transaction }: Sent): Promise<bigint> {
  const ceiling = chain.gasCeiling(context)
  const { balance = 0n } = (await chain.machine.state.account(transaction.from)) ?? {}
  const price = feeCapOf(transaction)
  const spare = balance - costBesidesGas(transaction)
  if (spare >= ceiling * price || spare < 0n) return ceiling
  const unpriced = { ...transaction, gasPrice: undefined, maxFeePerGas: undefined, maxPriorityFeePerGas: undefined }
  const estimate = await estimateGas(chain.machine, { ...unpriced, gas: ceiling }, context)
  return typeof estimate === 'bigint' ? estimate : max(spare / price, TRANSFER_GAS)
}

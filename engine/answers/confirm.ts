import { numberToHex, type RpcTransactionReceipt } from 'viem'
import { Bytes32, type Hex } from '../../schemas/primitives.ts'
import type { About, Confirmation, Rejection } from '../../schemas/questions.ts'
import type { Clock } from '../ports.ts'
import { findRejection } from '../rpc/classifyError.ts'
import { getRemainingMs } from '../rpc/deadline.ts'
import { firstBlock } from './firstBlock.ts'
import { type Node, plainLog } from './node.ts'

const POLL_MS = { first: 100, longest: 2000 }
const BRIEF_MS = 10_000
/** In a row, which takes about 5 s: long enough for a backend that lags to catch up. */
const MAX_REJECTIONS = 7
const PENDING: Confirmation = { outcome: 'pending' }

type Waiting = { node: Node; clock: Clock; confirmations: number }

/**
 * Sends the same bytes until the chain shows what became of them, or the node keeps refusing them. An error from the
 * node proves nothing: it may be about this very transaction, or come after the node has passed it on.
 */
export async function confirm(about: About<'confirm'>, { node, clock, confirmations }: Waiting): Promise<Confirmation> {
  const briefUntilMs = clock.elapsedMs() + BRIEF_MS
  let rejections: Rejection[] = []
  for (let pauseMs = POLL_MS.first; ; pauseMs = Math.min(2 * pauseMs, POLL_MS.longest)) {
    let fate = PENDING
    try {
      await node.checkChain()
      const rejection = await node.rpc('eth_sendRawTransaction', about.raw).then(() => undefined, findRejection)
      if (rejection) rejections.push(rejection)
      else if (getRemainingMs() > 0) rejections = []
      fate = await findFate(about, node, confirmations)
    } catch {
      // The next round asks again.
    }
    if (fate.outcome !== 'pending') return fate
    if (fate.isNonceUsed) rejections = []
    const isOver = getRemainingMs() === 0 || rejections.length === MAX_REJECTIONS
    if (isOver || (about.brief && (fate.isNonceUsed || clock.elapsedMs() >= briefUntilMs))) {
      return { ...fate, rejection: rejections.at(-1) }
    }
    await clock.sleep(Math.min(pauseMs, getRemainingMs()))
  }
}

async function findFate(about: About<'confirm'>, node: Node, confirmations: number): Promise<Confirmation> {
  // The height comes first: read after the receipt, it could be that of a branch which has replaced the receipt's.
  const lastFinal = confirmations === 1 ? Infinity : Number(await node.rpc('eth_blockNumber')) - confirmations + 1
  const receipt = await node.rpc<RpcTransactionReceipt | null>('eth_getTransactionReceipt', about.txHash)
  const fate = receipt?.transactionHash === about.txHash ? fateIn(receipt) : await replacement(about, node)
  return fate.outcome === 'pending' || fate.block <= lastFinal ? fate : PENDING
}

function fateIn({ status, blockNumber, gasUsed, effectiveGasPrice, logs }: RpcTransactionReceipt): Confirmation {
  return {
    outcome: BigInt(status) === 1n ? 'succeeded' : 'reverted',
    block: Number(BigInt(blockNumber)),
    gasUsed: `${BigInt(gasUsed)}`,
    gasPrice: `${BigInt(effectiveGasPrice)}`,
    logs: logs.map(plainLog),
  }
}

/** A used nonce and a missing receipt could be two nodes out of step. Only the other transaction itself is proof. */
async function replacement({ wallet, nonce, txHash }: About<'confirm'>, node: Node): Promise<Confirmation> {
  const isUsedBy = async (block: number): Promise<boolean> =>
    Number(await node.rpc('eth_getTransactionCount', wallet, numberToHex(block))) > nonce
  const head = Number(await node.rpc('eth_blockNumber'))
  if (!(await isUsedBy(head))) return PENDING
  try {
    const block = await firstBlock(isUsedBy, head)
    type Mined = { transactions: { hash: Hex; from: Hex; nonce: Hex }[] }
    const { transactions } = await node.rpc<Mined>('eth_getBlockByNumber', numberToHex(block), true)
    const taker = transactions.find(
      ({ from, nonce: used }) => from.toLowerCase() === wallet.toLowerCase() && Number(used) === nonce,
    )
    if (taker && taker.hash !== txHash) return { outcome: 'replaced', block, by: Bytes32.parse(taker.hash) }
  } catch {
    // Most nodes keep only recent state.
  }
  return { outcome: 'pending', isNonceUsed: true }
}

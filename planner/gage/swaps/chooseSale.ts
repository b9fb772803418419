import { zeroAddress } from 'viem'
import type { Pool } from '../../../schemas/network.ts'
import type { Bounds, Step } from '../../../schemas/plan.ts'
import { larger, money } from '../../amount.ts'
import type { Asking } from '../../ask.ts'
import { attempt, succeeded } from '../../attempt.ts'
import { read } from '../../contract.ts'
import type { Context } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { step } from '../../steps.ts'
import { tokenAt } from '../../tokens.ts'
import { BPS } from '../loanMath.ts'
import { coreAt } from '../market.ts'
import { firstToSucceed, tryOut } from './attempts.ts'
import { keyOf, poolsOf } from './pools.ts'
import { type Position, quoteSale, type Sale } from './quoteSale.ts'
import { cashoutRouterAt } from './valuation.ts'

/** How far a sale's net may fall short of the best of gage's own pools. */
const BELOW_POOL_BPS = 100n
const PROBE_SECONDS = 300
const NO_KEY = { currency0: zeroAddress, currency1: zeroAddress, fee: 0, tickSpacing: 0, hooks: zeroAddress }

type Chosen = { sale: Sale; steps: Step[]; bounds: Bounds; matchesPool: boolean }

/** The first of gage's two kinds of sale that nets at least `floor`, matches its own pools, and rehearses well. */
export function* chooseSale(
  position: Position,
  { floor, tooLow }: { floor: bigint; tooLow(net: bigint): Error },
  context: Context,
): Asking<Chosen> {
  const { network, wallet, head } = context
  const { engine, loanId, router, token } = position
  const [core, asset] = [coreAt(engine), tokenAt(network, position.asset.token)]
  const { approved, approvedForAll } = yield* read(head.number, {
    approved: core.getApproved(BigInt(loanId)),
    approvedForAll: core.isApprovedForAll(wallet, router),
  })
  const approval =
    approved === router || approvedForAll
      ? []
      : [step('approve_loan', core.approve(router, BigInt(loanId)), { loanId })]
  const right = { token: engine, tokenId: loanId }
  const bounds = { outflows: {}, tokenIds: [right], approvals: [{ ...right, spender: router }] }

  let poolNet = 0n
  for (const pool of asset.token === network.gage.usdg ? poolsOf(network, token) : []) {
    const net = yield* attempt(netThrough(pool))
    if (succeeded(net)) poolNet = larger(poolNet, net)
    // A route that reverts is ignored, but a node's failure must not switch the comparison off.
    else if (net.code === 'UNAVAILABLE') throw net
  }
  return yield* firstToSucceed([sellThrough(), sellThrough('pools')])

  function* sellThrough(sources?: 'pools'): Asking<Chosen> {
    const sale = yield* quoteSale(position, { floor, sources }, context)
    if (sale.net < floor) throw tooLow(sale.net)
    if (sale.net * BPS < poolNet * (BPS - BELOW_POOL_BPS)) {
      throw refusal('SALE_BELOW_ROUTE', { net: money(sale.net, asset), poolNet: money(poolNet, asset) })
    }
    const steps = [...approval, sale.step]
    yield* tryOut({ steps, bounds }, context)
    return { sale, steps, bounds, matchesPool: poolNet > 0n }
  }

  /** This sale is only ever rehearsed, so it needs no bounds of its own, and no approval has to be mined for it. */
  function* netThrough(pool: Pool): Asking<bigint> {
    const venue =
      pool.kind === 'v4'
        ? { kind: 0, v3Fee: 0, key: keyOf(pool, asset.token) }
        : { kind: 1, v3Fee: pool.fee, key: NO_KEY }
    const call = cashoutRouterAt(router).cashOutDetailed({
      loanId: BigInt(loanId),
      recipient: wallet,
      minimumNet: 1n,
      maxFinanceFee: BigInt(position.cap),
      minUnderlying0: 0n,
      minUnderlying1: 0n,
      deadline: BigInt(head.timestamp + PROBE_SECONDS),
      routes: [{ ...venue, tokenIn: token, tokenOut: asset.token, minOut: 1n }],
    })
    const [, , , net] = call.decode(yield* tryOut({ steps: [...approval, step('cash_out', call)], bounds }, context))
    return net
  }
}

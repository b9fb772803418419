import { bytesToHex, getAddress, hexToBytes } from 'viem'
import { smaller } from '../planner/amount.ts'
import type { TypedCall } from '../planner/contract.ts'
import { TRANSFER } from '../planner/effects.ts'
import { erc20At } from '../planner/steps.ts'
import { ETH } from '../planner/tokens.ts'
import { getMaxTransactionGas, type NetworkFacts } from '../schemas/network.ts'
import type { Address, Hex } from '../schemas/primitives.ts'
import type { About, Rehearsal, StepRun, TimedStep } from '../schemas/questions.ts'
import { CannotSimulateError } from './evm/errors.ts'
import { createMachine } from './evm/machine.ts'
import type { BlockContext, Machine, Mark } from './evm/types.ts'

const PROBE_GAS = 1_000_000n

const lower = (address: Address): Hex => address.toLowerCase() as Hex

/** Runs the steps in order on a machine that stands at `head`, and measures what each does to the wallet. */
export async function rehearse(machine: Machine, about: About<'rehearse'>, network: NetworkFacts): Promise<Rehearsal> {
  const { head, steps, tokens } = about
  const { chainId, hardfork } = network
  const from = lower(about.wallet)
  const baseFee = BigInt(head.baseFee)
  const gasLimit = BigInt(head.gasLimit)
  const gas = smaller(gasLimit, getMaxTransactionGas(network))
  const blockAt = (ahead: number, timestamp: number): BlockContext => ({
    number: BigInt(head.number + ahead),
    timestamp: BigInt(timestamp),
    gasLimit,
    baseFee,
    coinbase: head.coinbase,
    prevRandao: BigInt(head.prevRandao),
    l1Number: head.l1Number === undefined ? undefined : BigInt(head.l1Number),
  })

  /** A view's answer at the mark and now, unless either call fails. */
  async function probe(
    { to, data }: TypedCall<bigint>,
    mark: Mark,
    block: BlockContext,
  ): Promise<[bigint, bigint] | undefined> {
    const call = { from, to: lower(to), data: hexToBytes(data), value: 0n, gas: PROBE_GAS }
    const values: bigint[] = []
    for (const state of [createMachine({ chainId, hardfork, source: machine.stateAt(mark) }), machine]) {
      const { status, returnData } = await state.call(call, block)
      if (status !== 'success' || returnData.length < 32) return undefined
      values.push(BigInt(bytesToHex(returnData.subarray(0, 32))))
    }
    return values as [bigint, bigint]
  }

  async function runStep({ to, data, value = '0' }: TimedStep, block: BlockContext): Promise<StepRun> {
    const mark = machine.mark()
    // The wallet is lent the gas. Whether it can afford the real fee is judged on the node's figures.
    const { balance = 0n } = (await machine.state.account(from)) ?? {}
    await machine.setAccount(from, { balance: balance + gas * baseFee })
    const transaction = { from, to: lower(to), data: hexToBytes(data), value: BigInt(value), gas, gasPrice: baseFee }
    const { status, haltReason, returnData, gasUsed, gasRefunded, logs } = await machine.transact(transaction, block)
    const ethAfter = ((await machine.state.account(from))?.balance ?? 0n) - (gas - gasUsed) * baseFee
    await machine.setAccount(from, { balance: ethAfter })

    const written = machine.writesSince(mark)
    const touched = network.tokens.map(({ address }) => address).filter((token) => written.has(lower(token)))
    const logged = logs.filter(({ topics }) => topics[0] === TRANSFER && topics.length === 3)
    const measured = { [ETH.token]: String(ethAfter - balance) }
    for (const token of new Set([...tokens, ...touched, ...logged.map(({ address }) => getAddress(address))])) {
      const [before, after] = (await probe(erc20At(token).balanceOf(from), mark, block)) ?? []
      if (before !== undefined && after !== undefined) measured[token] = String(after - before)
    }
    const succeeded = status === 'success'
    return {
      succeeded,
      haltReason,
      output: bytesToHex(returnData),
      gasUsed: `${gasUsed}`,
      gasRefunded: `${gasRefunded}`,
      logs,
      measured,
    }
  }

  try {
    const start = machine.mark()
    const runs: StepRun[] = []
    let block = blockAt(0, head.timestamp)
    for (const [index, step] of steps.entries()) {
      block = blockAt(index + 1, step.timestamp)
      const run = await runStep(step, block)
      runs.push(run)
      if (!run.succeeded && !step.optional) return { runs, allowances: [] }
    }
    const allowances = []
    for (const { token, spender } of about.allowances) {
      const values = await probe(erc20At(token).allowance(from, spender), start, block)
      if (values) allowances.push({ token, spender, before: `${values[0]}`, after: `${values[1]}` })
    }
    return { runs, allowances }
  } catch (error) {
    if (error instanceof CannotSimulateError) return { cannotSimulate: error.details ?? {} }
    throw error
  }
}

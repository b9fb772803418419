import { decodeFunctionData, zeroAddress } from 'viem'
import type { Address, Hex } from '../../../schemas/primitives.ts'
import { sum } from '../../amount.ts'
import { kyberV2Abi, kyberV3Abi, testnetAggregatorAbi } from './abi.ts'
import { firstWrong } from './attempts.ts'

const swapAbis = [...kyberV3Abi, ...kyberV2Abi, ...testnetAggregatorAbi]

export type Swap = { tokenIn: Address; amountIn: bigint; tokenOut: Address; minOut: bigint; recipient: Address }

/** An aggregator's call, whichever of its three shapes it has. */
type Decoded = Partial<Swap> & { source: 'kyberswap' | 'gage'; checks: Record<string, boolean> }

/**
 * gage's routers run an aggregator's call blindly, so it must say exactly this swap and nothing more. The answer is
 * the aggregator's name, or the first thing that is wrong.
 */
export function checkAggregatorCall(
  data: Hex,
  wanted: Swap,
  kyberExecutor: Address | undefined,
): { source: Decoded['source'] } | { wrong: string } {
  const call = decode(data, kyberExecutor)
  if (!call) return { wrong: 'calldata' }
  const wrong = firstWrong({
    input: call.tokenIn === wanted.tokenIn && call.amountIn === wanted.amountIn,
    output: call.tokenOut === wanted.tokenOut,
    recipient: call.recipient === wanted.recipient,
    minimum: call.minOut !== undefined && call.minOut >= wanted.minOut,
    ...call.checks,
  })
  return wrong ? { wrong } : { source: call.source }
}

const only = <Item>(items: readonly Item[]): Item | undefined => (items.length === 1 ? items[0] : undefined)

function argumentOf(data: Hex) {
  try {
    return decodeFunctionData({ abi: swapAbis, data }).args[0]
  } catch {
    return undefined
  }
}

function decode(data: Hex, kyber: Address | undefined): Decoded | undefined {
  const call = argumentOf(data)
  if (!call) return undefined
  if ('paths' in call) return { ...call, minOut: call.minReturn, source: 'gage', checks: {} }

  const goesToKyber = (to: readonly Address[], amounts: readonly bigint[], total: bigint | undefined): boolean =>
    to.length > 0 && to.length === amounts.length && to.every((target) => target === kyber) && sum(amounts) === total

  if ('desc' in call) {
    const { desc, callTarget, approveTarget } = call
    return {
      tokenIn: desc.srcToken,
      amountIn: desc.amount,
      tokenOut: desc.dstToken,
      minOut: desc.minReturnAmount,
      recipient: desc.dstReceiver,
      source: 'kyberswap',
      checks: {
        fees: desc.feeReceivers.length + desc.feeAmounts.length === 0,
        executor: callTarget === kyber && [zeroAddress, kyber].includes(approveTarget),
        targets: goesToKyber(desc.srcReceivers, desc.srcAmounts, desc.amount),
        permit: desc.permit === '0x',
      },
    }
  }

  const [input, output, amountIn] = [only(call.inputData), only(call.outputData), only(call.inputAmounts)]
  if (!input || !output) return undefined
  return {
    tokenIn: only(call.inputTokens),
    amountIn,
    tokenOut: only(call.outputTokens),
    minOut: output.minAmount,
    recipient: call.recipient,
    source: 'kyberswap',
    checks: {
      fees: [input, output].every(({ feeRecipients, fees }) => feeRecipients.length + fees.length === 0),
      executor: call.executor === kyber,
      targets: goesToKyber(input.targets, input.amounts, amountIn),
      permit: input.permitData === '0x' && call.permit2Data === '0x',
    },
  }
}

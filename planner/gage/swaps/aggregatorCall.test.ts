import { encodeFunctionData, zeroAddress } from 'viem'
import { expect, test } from 'vitest'
import { addressOf } from '../../../fixtures/world/World.ts'
import { kyberV2Abi, kyberV3Abi, testnetAggregatorAbi } from './abi.ts'
import { checkAggregatorCall } from './aggregatorCall.ts'

const [tokenIn, tokenOut, recipient, kyber, other] = ['in', 'out', 'router', 'kyber', 'other'].map(addressOf)
const wanted = { tokenIn, amountIn: 100n, tokenOut, minOut: 90n, recipient }
const noFees = { feeRecipients: [], fees: [] }
const aFee = { feeRecipients: [other], fees: [1n] }

const v3 = ({ input = {}, output = {}, ...params } = {}) =>
  encodeFunctionData({
    abi: kyberV3Abi,
    args: [
      {
        inputTokens: [tokenIn],
        inputAmounts: [100n],
        inputData: [{ ...noFees, permitData: '0x', targets: [kyber, kyber], amounts: [60n, 40n], ...input }],
        outputTokens: [tokenOut],
        outputData: [{ ...noFees, minAmount: 90n, ...output }],
        ...{ permit2Data: '0x', executor: kyber, executorData: '0x12', recipient, deadline: 1n, clientData: '0x' },
        ...params,
      },
    ],
  })

const v2 = (desc = {}, params = {}) =>
  encodeFunctionData({
    abi: kyberV2Abi,
    args: [
      {
        ...{ callTarget: kyber, approveTarget: zeroAddress, targetData: '0x12', clientData: '0x', ...params },
        desc: {
          ...{ srcToken: tokenIn, amount: 100n, srcReceivers: [kyber], srcAmounts: [100n] },
          ...{ dstToken: tokenOut, dstReceiver: recipient, minReturnAmount: 90n },
          ...{ feeReceivers: [], feeAmounts: [], flags: 0n, permit: '0x', ...desc },
        },
      },
    ],
  })

const testnet = (swap = {}) =>
  encodeFunctionData({
    abi: testnetAggregatorAbi,
    args: [{ ...wanted, minReturn: 90n, deadline: 1n, paths: [], ...swap }],
  })

test.each([
  ['0x330c333e', v3(), 'kyberswap'],
  ['0xe21fd0e9', v2({}, { approveTarget: kyber }), 'kyberswap'],
  ['0xaba883af', testnet({ minReturn: 91n }), 'gage'],
])('the swap that was asked for passes as %s', (selector, data, source) => {
  expect(data.slice(0, 10)).toBe(selector)
  expect(checkAggregatorCall(data, wanted, kyber)).toEqual({ source })
})

test.each([
  ['calldata', ['0x', `0x12345678${v3().slice(10)}`, v3().slice(0, 200), v3({ outputData: [] })]],
  ['input', [v3({ inputTokens: [tokenIn, other] }), v3({ inputAmounts: [99n] }), v2({ srcToken: other })]],
  ['input', [v2({ amount: 101n }), testnet({ tokenIn: other }), testnet({ amountIn: 99n })]],
  ['output', [v3({ outputTokens: [other] }), v2({ dstToken: other }), testnet({ tokenOut: other })]],
  ['recipient', [v3({ recipient: other }), v2({ dstReceiver: other }), testnet({ recipient: other })]],
  ['minimum', [v3({ output: { minAmount: 89n } }), v2({ minReturnAmount: 89n }), testnet({ minReturn: 89n })]],
  ['fees', [v3({ input: aFee }), v3({ output: aFee }), v2({ feeReceivers: [other] }), v2({ feeAmounts: [1n] })]],
  ['executor', [v3({ executor: other }), v2({}, { callTarget: other }), v2({}, { approveTarget: other })]],
  ['targets', [v3({ input: { targets: [kyber, other] } }), v3({ input: { amounts: [100n] } })]],
  ['targets', [v2({ srcAmounts: [99n] }), v2({ srcReceivers: [], srcAmounts: [] })]],
  ['permit', [v3({ permit2Data: '0x01' }), v3({ input: { permitData: '0x01' } }), v2({ permit: '0x01' })]],
])('a call with the wrong %s is refused', (wrong, calls) => {
  expect(calls.map((data) => checkAggregatorCall(data, wanted, kyber))).toEqual(calls.map(() => ({ wrong })))
})

test("a network that names no executor of Kyber's takes none of its calls", () => {
  for (const data of [v3(), v2()]) expect(checkAggregatorCall(data, wanted, undefined)).toEqual({ wrong: 'executor' })
})

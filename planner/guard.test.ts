import { encodeEventTopics, erc20Abi, erc721Abi, getAddress, numberToHex, zeroAddress } from 'viem'
import { expect, test } from 'vitest'
import { effectsOf } from './effects.ts'
import { guard } from './guard.ts'

const [wallet, other, router, coin, loans] = ['a1', 'b2', 'c3', 'd4', 'e5'].map((byte) =>
  getAddress(`0x${byte.repeat(20)}`),
)
const log = (address, abi, eventName, args, word) => ({
  address: address.toLowerCase(),
  topics: encodeEventTopics({ abi, eventName, args }),
  data: word === undefined ? '0x' : numberToHex(word, { size: 32 }),
})
const transfer = (from, to, amount) => log(coin, erc20Abi, 'Transfer', { from, to }, amount)
const approval = (spender, amount) => log(coin, erc20Abi, 'Approval', { owner: wallet, spender }, amount)
const loanApproval = (spender, tokenId) => log(loans, erc721Abi, 'Approval', { owner: wallet, spender, tokenId })

const bounds = {
  outflows: { [coin]: '100' },
  tokenIds: [{ token: loans, tokenId: '7' }],
  approvals: [
    { token: coin, spender: router, amount: '100' },
    { token: loans, spender: router, tokenId: '7' },
  ],
}
const breachOf = (...steps) =>
  guard(
    bounds,
    steps.map((logs) => effectsOf(wallet, logs)),
  )

test('a plan may do exactly what it declared', () => {
  const burn = log(loans, erc721Abi, 'Transfer', { from: wallet, to: zeroAddress, tokenId: 7n })
  expect(
    breachOf([loanApproval(router, 7n)], [approval(router, 100)], [transfer(wallet, other, 100), burn]),
  ).toBeUndefined()
})

test('outflows are gross, and add up over the steps', () => {
  const steps = [[transfer(wallet, other, 60), transfer(other, wallet, 500)], [transfer(wallet, other, 41)]]
  expect(breachOf(...steps)).toEqual({ index: 1, effect: 'outflow', token: coin })
})

test('money that leaves without a log is caught by the measured balance', () => {
  expect(guard(bounds, [effectsOf(wallet, [], { [coin]: '-101' })])).toMatchObject({ effect: 'outflow', token: coin })
  expect(guard(bounds, [effectsOf(wallet, [], { [zeroAddress]: '-1' })])).toMatchObject({ token: zeroAddress })
})

test.each([
  ['a larger allowance', approval(router, 101)],
  ['an allowance to someone else', approval(other, 1)],
  ["another loan's approval", loanApproval(router, 8n)],
  ['an approval of every loan', log(loans, erc721Abi, 'ApprovalForAll', { owner: wallet, operator: router }, 1)],
])('%s is a breach', (_, granted) => {
  expect(breachOf([granted])?.effect).toBe('approval')
})

test('giving away a loan that the plan did not name is a breach', () => {
  const sale = log(loans, erc721Abi, 'Transfer', { from: wallet, to: other, tokenId: 8n })
  expect(breachOf([sale])).toEqual({ index: 0, effect: 'outflow', token: loans })
})

test("taking an approval back, and other people's dealings, are no breach", () => {
  expect(
    breachOf([approval(other, 0), loanApproval(zeroAddress, 9n), transfer(other, router, 10n ** 30n)]),
  ).toBeUndefined()
})

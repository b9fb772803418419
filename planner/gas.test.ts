import { numberToHex, parseGwei } from 'viem'
import { beforeEach, expect, test } from 'vitest'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { aLoan, engineOn, intercept, nonceOf } from '../property-tests/rig.ts'

const sandbox = await createSandbox()
const { loan } = await sandbox.engine.run(aLoan)
const reclaim = { action: 'reclaim', ...loan }
const borrowed = await sandbox.snapshot()
beforeEach(() => sandbox.revert(borrowed))

/** An engine whose node reports a base fee of `gwei`. */
function openEngine(gwei, policy = {}, methods = {}) {
  const eth_getBlockByNumber = async (_, pass) => ({
    ...(await pass()),
    baseFeePerGas: numberToHex(parseGwei(`${gwei}`)),
  })
  return engineOn(sandbox, { policy, provider: intercept(sandbox.provider, { eth_getBlockByNumber, ...methods }) })
}

test.each([reclaim, { action: 'collect' }])(
  '$action is refused at an absurd fee, and signs nothing',
  async (intent) => {
    await expect((await openEngine(5000)).run(intent)).rejects.toMatchObject({
      code: 'GAS_TOO_HIGH',
      message: expect.stringMatching(/may spend 0.5 ETH on it\..* have the owner raise gas.perExit\.$/),
    })
    expect(await nonceOf(sandbox)).toBe(2)
  },
)

test.each([
  [200, {}],
  [200, { perAction: '0' }],
  [5000, { perExit: '9 ETH' }],
  [5000, { perAction: '9 ETH' }],
])('at %i gwei a loan is repaid under the gas policy %j', async (gwei, gas) => {
  expect((await (await openEngine(gwei, { gas })).run(reclaim)).status).toBe('done')
})

test("a process's own policy cannot raise the ceiling of a bound one", async () => {
  const engine = await openEngine(5000, { gas: { perAction: '9 ETH', perExit: '9 ETH' } })
  await engine.owner.setPolicy({})
  await expect(engine.run(reclaim)).rejects.toMatchObject({ code: 'GAS_TOO_HIGH' })
})

test('the fees that earlier steps paid count against the ceiling', async () => {
  const eth_getTransactionReceipt = async (_, pass) => ({
    ...(await pass()),
    effectiveGasPrice: numberToHex(parseGwei('20000')),
  })
  const { sent, error } = await (await openEngine(1, {}, { eth_getTransactionReceipt })).run(reclaim)
  expect([sent.length, error.code]).toEqual([1, 'GAS_TOO_HIGH'])
})

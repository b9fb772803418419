import { afterEach, expect, test, vi } from 'vitest'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { defaultLimits } from '../planner/defaultLimits.ts'
import { withDefaults } from '../planner/policy.ts'
import { aLoan, savedFile } from '../property-tests/rig.ts'
import { chooseNetwork, choosePolicy } from './settings.ts'

afterEach(() => vi.unstubAllEnvs())
const setting = (variables) => Object.entries(variables).map(([name, value]) => vi.stubEnv(name, value))

const policyFile = (text) => savedFile('policy.yaml', text)

test('the network is the flag, then GAGE_NETWORK, then the sandbox', async () => {
  setting({ GAGE_NETWORK: '' })
  expect(await chooseNetwork(undefined)).toBeUndefined()
  setting({ GAGE_NETWORK: 'testnet' })
  expect([(await chooseNetwork(undefined)).chainId, (await chooseNetwork('mainnet')).chainId]).toEqual([46630, 4663])
  await expect(chooseNetwork('Mainnet')).rejects.toMatchObject({ code: 'UNKNOWN_NETWORK' })
})

test("the variables replace a network's URLs, and a malformed one is named but not shown", async () => {
  setting({
    GAGE_RPC_URL: 'http://127.0.0.1:9/key',
    GAGE_INDEXER_URL: 'http://127.0.0.1:9/i',
    GAGE_RATES_URL: '',
    GAGE_FAUCET_URL: '',
    GAGE_API_KEY: 'k',
  })
  expect(await chooseNetwork('testnet')).toMatchObject({
    rpcUrl: 'http://127.0.0.1:9/key',
    retiredIndexerUrl: 'http://127.0.0.1:9/i',
    ratesUrl: expect.stringMatching(/^https:/),
    faucetUrl: undefined,
    ratesApiKey: 'k',
  })
  setting({ GAGE_RATES_URL: 'http://user:SECRET@127.0.0.1:9' })
  await expect(chooseNetwork('testnet')).rejects.toThrow(
    /^GAGE_RATES_URL is not valid \(expected a URL with no user, query or fragment\)/,
  )
})

test.each(['mainnet', 'testnet'])('%s, written to a file, is read back the same', async (name) => {
  const network = await chooseNetwork(name)
  expect(await chooseNetwork(policyFile(JSON.stringify(network, null, 2)))).toEqual(network)
})

test('limits default to 100 and 250 USDG on mainnet, and to none on the testnet', async () => {
  setting({ GAGE_MAX_BORROW_USDG: '', GAGE_MAX_BORROW_DAY_USDG: ' 0.5 ', GAGE_MAX_DEPOSIT_USDG: 'OFF' })
  const on = async (name) => withDefaults(await choosePolicy(undefined), defaultLimits(await chooseNetwork(name)))
  expect(await on('mainnet')).toMatchObject({
    borrow: { perAction: '100000000', perDay: '500000' },
    deposit: { perAction: 'off', perDay: '250000000' },
  })
  expect(await on('testnet')).toMatchObject({
    borrow: { perAction: 'off', perDay: '500000', maxCostBps: 2000 },
    deposit: { perDay: 'off' },
  })
})

test.each(['-1', '1e3', '1,000', '0.1234567', 'none'])('%s is no limit, and the variable is named', async (value) => {
  setting({ GAGE_MAX_BORROW_USDG: value })
  await expect(choosePolicy(undefined)).rejects.toMatchObject({
    code: 'INVALID_LIMIT',
    message: expect.stringMatching(/^GAGE_MAX_BORROW_USDG /),
  })
})

test('where a file and a variable both set a limit, the tighter holds', async () => {
  setting({ GAGE_MAX_BORROW_USDG: 'off', GAGE_MAX_BORROW_DAY_USDG: '20' })
  const { borrow } = await choosePolicy(
    policyFile('borrow:\n  perAction: 5 USDG\n  perDay: 30 USDG\n  maxCostBps: 300'),
  )
  expect(borrow).toEqual({ perAction: '5000000', perDay: '20000000', maxCostBps: 300 })
})

test("a token's cap counts what leaves less the plan's own payout, and never a repayment", async () => {
  const policy = await choosePolicy(policyFile('tokens:\n  NVDA: { perDay: 1.5 NVDA }\n  usdg: { perAction: 2 USDG }'))
  const { engine } = await createSandbox({ policy })
  await engine.run(aLoan)
  await expect(engine.run(aLoan)).rejects.toThrow(
    'To spend 1 NVDA would pass the daily limit of 1.5 NVDA, of which 0.5 NVDA is left. Ask for less, wait, or have the owner raise tokens.NVDA.perDay.',
  )
  const { loan } = await engine.run({ action: 'roll', loanId: '1' })
  expect((await engine.run({ action: 'reclaim', ...loan })).status).toBe('done')
  expect((await engine.read({ action: 'limits' })).tokens.map(({ symbol, used }) => [symbol, used])).toEqual([
    ['NVDA', `${10n ** 18n}`],
    ['USDG', '2000000'],
  ])
})

test('a cap on a token that the network lacks is refused', async () => {
  await expect(createSandbox({ policy: { tokens: { DOGE: { perDay: '1' } } } })).rejects.toThrow(
    'tokens.DOGE: sandbox has no such token',
  )
})

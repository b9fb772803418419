import { parseEventLogs, zeroHash } from 'viem'
import { expect, test } from 'vitest'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { poke } from '../../property-tests/rig.ts'
import { labels, openSwapRig } from '../../property-tests/swapRig.ts'
import { reputationAbi } from './abi.ts'
import { feedback } from './planFeedback.ts'
import { cashOut } from './swaps/planCashOut.ts'
import { leverage } from './swaps/planLeverage.ts'
import { leverageQuote } from './swaps/quoteLeverage.ts'

const { sandbox, engineWith, refusalOf } = await openSwapRig()
const { engine, network, wallet, provider } = sandbox
const { agentId, identityRegistry } = network.gage.erc8004
const rating = { action: 'feedback', score: 87 }

test('a wallet rates once, with a score and one tag', async () => {
  const result = await engine.run(rating)
  expect(labels(result)).toEqual(['Rate gage'])
  const { logs } = await provider.request({ method: 'eth_getTransactionReceipt', params: [result.sent[0].hash] })
  expect(parseEventLogs({ abi: reputationAbi, logs })[0].args).toMatchObject({
    ...{ agentId: BigInt(agentId), clientAddress: wallet, value: 87n, valueDecimals: 0 },
    ...{ tag1: 'starred', tag2: '', endpoint: '', feedbackURI: '', feedbackHash: zeroHash },
  })
  expect(await refusalOf({ ...rating, score: 1 })).toMatchObject({ code: 'ALREADY_RATED' })
})

test("the entry's own operator may not rate it", async () => {
  await poke(sandbox, standIn.IdentityRegistry(identityRegistry).setAuthorized(wallet, BigInt(agentId), true))
  expect(await refusalOf(rating)).toMatchObject({ code: 'OWN_ENTRY' })
})

test('an action is offered only where the network has its contract', async () => {
  const offeredOn = (data) =>
    [leverageQuote, leverage, cashOut, feedback].filter(({ isOffered }) => isOffered(data)).map(({ action }) => action)
  const generations = network.gage.generations.map((set) => ({
    ...set,
    loopRouter: undefined,
    cashoutRouter: undefined,
  }))
  const bare = { ...network, gage: { ...network.gage, generations, erc8004: undefined } }
  expect(offeredOn(network)).toEqual(['leverage_quote', 'leverage', 'cash_out', 'feedback'])
  expect(offeredOn(bare)).toEqual([])
  expect(await refusalOf(rating, await engineWith({ network: bare }))).toMatchObject({ code: 'NO_ENTRY' })
})

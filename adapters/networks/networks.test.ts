import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { toHex } from 'viem'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createChain } from '../../engine/chain/createChain.ts'
import { deployWorld } from '../../fixtures/world/deployWorld.ts'
import { intercept, savedFile, scratchFile } from '../../property-tests/rig.ts'
import { examine } from '../doctor.ts'
import { loadNetwork } from './loadNetwork.ts'

const mainnet = await loadNetwork('mainnet')
const loadEditedMainnet = (fields) => loadNetwork(savedFile('network.json', JSON.stringify({ ...mainnet, ...fields })))

test.each(['mainnet', 'testnet'])('%s runs arbos61, also from a file with no hardfork', async (name) => {
  const { hardfork, chainId } = await loadNetwork(name)
  expect([hardfork, (await loadEditedMainnet({ chainId, hardfork: undefined })).hardfork]).toEqual([
    'arbos61',
    'arbos61',
  ])
})

test.each([
  [31337, 'prague', 25_000],
  [4663, 'arbos61', 22_600],
])('a network file, createChain and deployWorld share the default of chain %i', async (chainId, hardfork, gas) => {
  const provider = await createChain({ chainId })
  const wallet = mainnet.multicall3.replace(/.{4}$/, '0000').toLowerCase()
  const { network } = await deployWorld({ provider, wallet })
  const loaded = await loadEditedMainnet({ chainId, hardfork: undefined })
  expect([network.hardfork, loaded.hardfork]).toEqual([hardfork, hardfork])
  const call = { to: wallet, data: `0x${'ab'.repeat(100)}` }
  expect(Number(await provider.request({ method: 'eth_estimateGas', params: [call] }))).toBe(gas)
})

test("doctor tells the user of 0.2.1's mainnet file which hardfork to set", async () => {
  const provider = intercept(await createChain({ chainId: mainnet.chainId }), {
    eth_getBlockByNumber: async (_, pass) => ({ ...(await pass()), mixHash: toHex(61n << 64n, { size: 32 }) }),
  })
  const answerCall = ({ id, ...request }) =>
    provider.request(request).then(
      (result) => ({ jsonrpc: '2.0', id, result }),
      ({ code, message }) => ({ jsonrpc: '2.0', id, error: { code, message } }),
    )
  const server = createServer(async (request, response) => {
    const body = await json(request)
    const reply = await (Array.isArray(body) ? Promise.all(body.map(answerCall)) : answerCall(body))
    response.setHeader('content-type', 'application/json').end(JSON.stringify(reply))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  vi.stubEnv('GAGE_HOME', scratchFile('gage'))
    .stubEnv('GAGE_PRIVATE_KEY', undefined)
    .stubEnv('GAGE_PRIVATE_KEY_FILE', undefined)
  onTestFinished(() => {
    vi.unstubAllEnvs()
    server.close()
  })
  const noUrls = Object.fromEntries(
    Object.keys(mainnet)
      .filter((key) => /Urls?$/.test(key))
      .map((key) => [key, undefined]),
  )
  const findVerdict = async (hardfork) => {
    const network = await loadEditedMainnet({
      ...noUrls,
      rpcUrl: `http://127.0.0.1:${server.address().port}`,
      hardfork,
    })
    return (await examine(network)).find(({ check }) => check === 'hardfork')
  }

  expect(await findVerdict('cancun')).toMatchObject({
    status: 'failed',
    message: expect.stringContaining('Set "hardfork": "arbos61"'),
  })
  expect((await findVerdict('arbos61')).status).toBe('ok')
})

/** gage publishes no first block for these USDG cores, and a guess that is too high would hide loans. */
const CORES_WITHOUT_FIRST_BLOCK = [
  '0x22658055B70b8B09616B1e0953f2A51cc66cF493',
  '0x08561C817A5bf5230f91C001800449f047e4c07d',
  '0xfee799ade96229C2c128BC5ed9E55F8D9d01A7E9',
]

test('no mainnet generation starts at block 0, except those with no published first block', () => {
  const startingAtZero = mainnet.gage.generations.filter(({ startBlock }) => startBlock === 0)
  expect(startingAtZero.map(({ core }) => core)).toEqual(CORES_WITHOUT_FIRST_BLOCK)
})

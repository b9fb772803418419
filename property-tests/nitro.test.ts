import { concat, pad, toHex } from 'viem'
import { privateKeyToAccount } from 'viem/accounts'
import { describe, expect, onTestFinished, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { createEngine } from '../adapters/createEngine.ts'
import { Node } from '../engine/answers/node.ts'
import { askGas } from '../engine/answers/tryOnNode.ts'
import { createChain } from '../engine/chain/createChain.ts'
import { ALICE, CONTRACT, returning, START, STRANGER, testChain } from '../engine/chain/testChain.ts'
import { createMachine } from '../engine/evm/machine.ts'
import { emptySource } from '../engine/evm/source.ts'
import { rehearse } from '../engine/rehearse.ts'
import { fetchFrom } from '../fixtures/createServices.ts'
import { deployWorld } from '../fixtures/world/deployWorld.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { NetworkHardfork } from '../schemas/network.ts'
import { checkCase } from './conformance/stateTest.ts'
import { aLoan, eventsOfType, intercept } from './rig.ts'

const ROBINHOOD_CHAIN_ID = 4663
const [PREVRANDAO, BLOBBASEFEE, CLZ_OF_ONE] = [returning('44'), returning('4a'), returning('60011e')]

/** Gives a chain the header fields of a Nitro node on ArbOS 61. */
const withNitroHeaders = (provider) =>
  intercept(provider, {
    eth_getBlockByNumber: async (_, pass) => ({
      ...(await pass()),
      difficulty: '0x1',
      gasLimit: toHex(2n ** 50n),
      l1BlockNumber: toHex(9000),
      mixHash: concat([7, 9000, 61, 0].map((field) => toHex(field, { size: 8 }))),
    }),
  })

/** An engine whose network names no `hardfork`, on a mock of Robinhood Chain that has the sandbox's contracts. */
async function createNitroEngine(methods = {}) {
  const account = privateKeyToAccount(pad('0x01'))
  const chain = await createChain({ chainId: ROBINHOOD_CHAIN_ID, now: () => Number(START) })
  const world = await deployWorld({ provider: chain, wallet: account.address })
  const engine = await createEngine({
    network: { ...world.network, hardfork: undefined, maxTransactionGas: 32_000_000 },
    account,
    provider: intercept(withNitroHeaders(chain), methods),
    fetch: fetchFrom({ provider: chain, world }),
    clock: { now: () => Number(START), elapsedMs: () => 0, sleep: async () => {} },
    ledger: memoryStore(),
    outsideHolds: async () => [],
  })
  onTestFinished(() => engine.close())
  return { engine, chain, world }
}

describe('plan simulation', () => {
  test("a borrow through a token that needs Nitro's rules is simulated, mined and replayed", async () => {
    const { engine, chain, world } = await createNitroEngine()
    const token = world.tokens.NVDA
    const setCode = (address, code) => chain.request({ method: 'anvil_setCode', params: [address, code] })
    await setCode(CONTRACT, await chain.request({ method: 'eth_getCode', params: [token, 'latest'] }))
    // A proxy that forwards all calls to CONTRACT, and halts unless CLZ(PREVRANDAO) is 255.
    await setCode(token, '0x441e60ff14600957fe5b365f5f375f5f365f60c05af43d5f5f3e6020573d5ffd5b3d5ff3')

    expect(await engine.run(aLoan)).toMatchObject({ status: 'done' })
    const signed = await eventsOfType(engine.ledger, 'Signed')
    expect(signed).toHaveLength(2)
    for (const { txHash, rehearsed } of signed) {
      const { gasUsed } = await chain.request({ method: 'eth_getTransactionReceipt', params: [txHash] })
      expect(rehearsed.gasUsed).toBe(`${BigInt(gasUsed)}`)
    }
    expect(await replay(engine.ledger)).toMatchObject({ ok: true, derived: 1 })
  })

  test.each([
    ['arbos61', 32_000_000],
    ['osaka', 16_777_216],
  ])('a step on %s gets %i gas of a maxTransactionGas of 32 million', async (hardfork, gasLimit) => {
    const machine = createMachine({ chainId: 1, hardfork, source: emptySource })
    await machine.setAccount(CONTRACT, { code: Buffer.from(returning('5a').slice(2), 'hex') })
    const head = { number: 1, timestamp: 1, gasLimit: '60000000', baseFee: '1', coinbase: STRANGER, prevRandao: '0x0' }
    const steps = [{ to: CONTRACT, data: '0x', timestamp: 2 }]
    const network = { chainId: 1, hardfork, maxTransactionGas: 32_000_000, tokens: [] }
    const { runs } = await rehearse(machine, { wallet: ALICE, head, steps, tokens: [], allowances: [] }, network)
    expect(Number(runs[0].output)).toBe(gasLimit - 21_000 - 2)
  })
})

describe('the L1 gas of a step', () => {
  const L1_GAS = 5000
  async function quoteL1Gas(networkHardfork, nodeHardfork) {
    const provider = intercept(await createChain({ hardfork: nodeHardfork }), {
      eth_estimateGas: async (_, pass) => toHex(Number(await pass()) + L1_GAS),
    })
    const node = new Node({ provider }, { hardfork: networkHardfork, tokens: [] })
    const calls = [{ to: STRANGER, data: `0x${'00ab'.repeat(100)}` }]
    return Number((await askGas(node, { wallet: ALICE, block: 0, calls })).l1Gas[0])
  }

  test.each(NetworkHardfork.options)('is exact on %s', async (hardfork) => {
    expect(await quoteL1Gas(hardfork, hardfork)).toBe(L1_GAS)
  })

  test('is overestimated if the owner of an arbos61 chain enables the calldata floor', async () => {
    expect(await quoteL1Gas('arbos61', 'osaka')).toBeGreaterThan(L1_GAS)
  })
})

describe('createChain', () => {
  async function forkNitro(options = {}) {
    const origin = await testChain({ chainId: ROBINHOOD_CHAIN_ID })
    const { client, ask } = await testChain({ fork: withNitroHeaders(origin.provider), ...options })
    const callCode = async (code, ...overrides) =>
      Number(await ask('eth_call', { to: CONTRACT }, 'pending', { [CONTRACT]: { code } }, ...overrides))
    return { client, ask, callCode }
  }

  test.each([{}, { chainId: 31337 }])('a fork of Robinhood Chain runs arbos61 by default (%j)', async (options) => {
    const { ask, callCode } = await forkNitro(options)
    expect([await callCode(CLZ_OF_ONE), await callCode(PREVRANDAO)]).toEqual([255, 1])
    await expect(callCode(BLOBBASEFEE)).rejects.toThrow('invalid opcode')
    const deployment = { from: ALICE, data: '0x620180005ff3', gas: toHex(32_000_000) }
    const { contractAddress } = await ask('eth_sendTransactionSync', deployment)
    expect(await ask('eth_getCode', contractAddress, 'latest')).toHaveLength(2 + 2 * 96 * 1024)
  })

  test('a named hardfork replaces the default', async () => {
    const { callCode } = await forkNitro({ hardfork: 'cancun' })
    await expect(callCode(CLZ_OF_ONE)).rejects.toThrow('invalid opcode')
  })

  test('a test can still choose PREVRANDAO on arbos61', async () => {
    const { ask, callCode } = await forkNitro()
    expect(await callCode(PREVRANDAO, { prevRandao: '0x5' })).toBe(5)
    await ask('anvil_setPrevRandao', '0x6')
    expect(await callCode(PREVRANDAO)).toBe(6)
    await ask('evm_mine')
    expect(await callCode(PREVRANDAO)).toBe(1)
  })
})

describe('the lab on real state', () => {
  const call = { action: 'run_transaction', atBlock: 'latest', from: ALICE, to: CONTRACT }

  test("runs the network's rule set, says so, and replays", async () => {
    const { engine } = await createNitroEngine()
    const data = `0x${'ab'.repeat(100)}`
    expect(await engine.run({ ...call, code: PREVRANDAO, data, gasLimit: '32000000' })).toMatchObject({
      returnValue: pad('0x01'),
      regularGas: { total: '22615', calldata: '1600', floorUplift: '0', execution: '15' },
      provenance: { forkConfig: { baseHardfork: 'fusaka' }, nitroRuleSet: 'arbos61' },
    })
    const runBytecode = (bytecode, fork?) => engine.run({ action: 'run_bytecode', atBlock: 'latest', bytecode, fork })
    expect((await runBytecode(CLZ_OF_ONE)).returnValue).toBe(pad('0xff'))
    expect((await runBytecode(BLOBBASEFEE, { baseHardfork: 'osaka' })).error).toBe('invalid opcode')
    const onEthereum = await runBytecode(BLOBBASEFEE, { baseHardfork: 'prague' })
    expect([onEthereum.error, onEthereum.provenance.nitroRuleSet]).toEqual([null, undefined])
    expect(await replay(engine.ledger)).toMatchObject({ ok: true, derived: 4 })
  })

  test('runs a signed creation with 192 KB of init code', async () => {
    const { engine } = await createNitroEngine()
    const signer = privateKeyToAccount(pad('0x01'))
    const data = toHex(new Uint8Array(192 * 1024))
    const raw = await signer.signTransaction({ chainId: 4663, data, gas: 2_000_000n, maxFeePerGas: 10n ** 10n })
    expect((await engine.run({ action: 'run_transaction', atBlock: 'latest', raw })).error).toBeNull()
  })

  test("fills a state test that passes under Ethereum's rules, with the PREVRANDAO that the run read", async () => {
    const { engine } = await createNitroEngine()
    const transactions = [{ from: ALICE, to: CONTRACT, code: '0x44545000', data: `0x${'ab'.repeat(1000)}` }]
    const input = { action: 'generate_artifact', kind: 'state-test', atBlock: 'latest', transactions }
    const { lab } = (await engine.run(input)).stateTest
    expect(lab.env.currentRandom).toBe(pad('0x01'))
    expect(await checkCase(lab, 'Osaka', lab.post.Osaka[0], 'never')).toBeUndefined()
  })

  test('names the input whose state the node has pruned, and still runs at latest', async () => {
    let oldestBlock = 0
    const readUnlessPruned = (params, pass) =>
      Number(params.at(-1)) < oldestBlock
        ? Promise.reject(Object.assign(new Error('metadata is not found'), { code: -32000 }))
        : pass()
    const stateMethods = ['eth_getBalance', 'eth_getTransactionCount', 'eth_getCode', 'eth_getStorageAt']
    const { engine, chain } = await createNitroEngine(
      Object.fromEntries(stateMethods.map((method) => [method, readUnlessPruned])),
    )
    const transactionHash = await chain.request({ method: 'eth_sendTransaction', params: [{ from: ALICE, to: ALICE }] })
    oldestBlock = 2

    await expect(engine.run({ ...call, atBlock: '1' })).rejects.toMatchObject({
      code: 'FORK_STATE_GONE',
      message:
        'atBlock needs the state of block 1, which the node has pruned. Set atBlock to latest, or use the RPC URL of an archive node.',
      retryable: false,
    })
    await expect(engine.run({ action: 'run_transaction', transactionHash })).rejects.toMatchObject({
      details: { field: 'transactionHash', blockNumber: '1' },
      retryable: false,
    })
    expect((await engine.run(call)).success).toBe(true)
  })
})

import { program, tryEach } from './trial.ts'

/** Runs `main` with a new chain's `rpc`, its first account, and the size. */
const onChain = (main, options) => (size) =>
  program(
    `async ({ createChain }, size, options) => {
      const { request } = await createChain(options)
      const rpc = (method, ...params) => request({ method, params })
      const [from] = await rpc('eth_accounts')
      return JSON.stringify(await (${main})({ rpc, from }, size))
    }`,
    size,
    options ?? {},
  )

tryEach([
  {
    name: 'blocks of one anvil_mine',
    accepted: [1_000_000],
    refused: 1_000_001,
    command: onChain(({ rpc }, blocks) => rpc('anvil_mine', blocks).then(() => rpc('eth_blockNumber'))),
    prints: '"0xf4240"',
    says: 'expected at most 1000000',
  },
  {
    name: 'transactions that wait for a block, and are then mined',
    accepted: [100_000],
    refused: 100_001,
    command: onChain(async ({ rpc, from }, count) => {
      await rpc('evm_setAutomine', false)
      await rpc('anvil_setBalance', from, `0x${'f'.repeat(30)}`)
      for (let sent = 0; sent < count; sent++)
        await rpc('eth_sendTransaction', { from, to: from, gas: 21_000, gasPrice: 1e15 })
      await rpc('evm_setAutomine', true)
      return rpc('eth_getTransactionCount', from, 'latest')
    }),
    prints: '"0x186a0"',
    says: 'txpool is full',
  },
  {
    name: 'transactions that wait behind a gap in the nonces',
    accepted: [100_000],
    command: onChain(async ({ rpc, from }, count) => {
      for (let nonce = 1; nonce <= count; nonce++) await rpc('eth_sendTransaction', { from, to: from, nonce })
      return rpc('txpool_status')
    }),
    prints: '"queued":"0x186a0"',
  },
  {
    name: 'blocks of eth_feeHistory',
    accepted: [1024, 1025],
    command: onChain(async ({ rpc }, blocks) => {
      await rpc('anvil_mine', 2000)
      return (await rpc('eth_feeHistory', blocks, 'latest')).gasUsedRatio.length
    }),
    prints: /^1024\n/,
  },
  {
    name: 'percentiles of eth_feeHistory',
    accepted: [100],
    refused: 101,
    command: onChain(async ({ rpc }, count) => {
      await rpc('anvil_mine', 1024)
      return (await rpc('eth_feeHistory', 1024, 'latest', Array(count).fill(50))).reward.flat().length
    }),
    prints: /^102400\n/,
    says: 'expected at most 100',
  },
  {
    name: 'filters',
    accepted: [1024],
    refused: 1025,
    command: onChain(async ({ rpc }, count) => {
      const oldest = await rpc('eth_newBlockFilter')
      for (let made = 1; made < count; made++) await rpc('eth_newBlockFilter')
      return rpc('eth_getFilterChanges', oldest)
    }),
    prints: '[]',
    says: 'filter not found',
  },
  {
    name: "MiB of the EVM's memory",
    accepted: [40],
    refused: 1024,
    command: onChain(
      ({ rpc }, mib) => rpc('eth_call', { data: `0x5f63${(mib * 2 ** 20 - 32).toString(16).padStart(8, '0')}52` }),
      { gasLimit: 2 ** 50 },
    ),
    prints: '"0x"',
    says: 'used up its 1 GiB',
  },
])

/** Gives how many turns an agent got. */
const checking = (test) =>
  program(async ({ checkAgent, noDefaults, prices }, test) => {
    let turns = 0
    const agent = () => void turns++
    const { failure } = await checkAgent({ agent, invariants: [noDefaults()], hazards: [prices()], runs: 1, ...test })
    return `${turns} turns, failure ${failure}`
  }, test)

tryEach([
  {
    name: 'turns of checkAgent',
    accepted: [2000],
    refused: 2001,
    command: (turns) => checking({ every: '1 hour', lasts: `${turns - 1} hours` }),
    prints: '2000 turns, failure null',
    says: 'a run has at most 2000 turns',
  },
  {
    name: 'hazards of checkAgent',
    accepted: [1000],
    refused: 1001,
    command: (mostHazards) => checking({ mostHazards, runs: 3 }),
    prints: 'failure null',
    says: /mostHazards.*<=1000/,
  },
  {
    name: 'days of checkAgent',
    accepted: [3650],
    refused: 3651,
    command: (days) => checking({ every: '365 days', lasts: `${days} days` }),
    prints: 'failure null',
    says: 'at most 3650 days',
  },
])

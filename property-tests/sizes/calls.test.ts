import { address, saved, times, tryEach } from './trial.ts'

const doing = (action, input) => ({ args: ['do', action, '--input', saved(JSON.stringify(input)), '--json'] })
const paying = (input) => ({
  args: [...doing('pay', { url: 'http://seller.sandbox.localhost/prices', ...input }).args, '--preview'],
})
const ANSWERED = '"network":"sandbox"'

const request = (name, input) =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${input}}}`
const overStdio = (line) => ({ args: ['mcp'], stdin: `${line}\n` })

function callingWith(values) {
  const tool = { name: 'a', arguments: { list: times(values - 4, () => ({})) } }
  return overStdio(request('x402_pay', JSON.stringify({ url: 'http://seller.sandbox.localhost/prices', tool })))
}

const transfers = (count) => times(count, (n) => ({ from: address(n), to: address(0), gasLimit: '30000' }))
const slots = (count) => times(count, (n) => ({ slot: address(n), value: '0x01' }))

/** A loop of three steps and 12 gas, which runs out of gas after about this many. */
const looping = (steps) => ({ bytecode: '0x5b600056', gasLimit: `${4 * steps}` })
const nested = (depth) => JSON.parse(`${'['.repeat(depth)}${']'.repeat(depth)}`)

/** Name, sizes that work, the first that does not, the command, and what its refusal says. */
const FIELDS = [
  [
    'characters of a URL',
    [8192],
    (length) => paying({ url: 'http://seller.sandbox.localhost/prices?'.padEnd(length, 'a') }),
    'url: expected at most 8192',
  ],
  ['characters of a header', [16_384], (length) => paying({ headers: { a: 'a'.repeat(length) } }), 'headers.a'],
  [
    'characters of a body',
    [4_000_000],
    (length) => paying({ method: 'POST', body: 'a'.repeat(length) }),
    'body: Too big',
  ],
  ['characters of a request id', [128], (length) => paying({ requestId: 'a'.repeat(length) }), '1 to 128'],
  [
    'lab accounts',
    [1000],
    (count) =>
      doing('run_bytecode', {
        bytecode: '0x00',
        accounts: times(count, (n) => ({ address: address(n), balance: '1' })),
      }),
    'at most 1000 items',
  ],
  [
    'slots of a lab account',
    [10_000],
    (count) => doing('run_bytecode', { bytecode: '0x00', accounts: [{ address: address(0), storage: slots(count) }] }),
    'at most 10000 items',
  ],
  [
    'transactions of a lab block',
    [8],
    (count) => doing('run_block', { transactions: transfers(count) }),
    /transactions.* 8/,
  ],
  [
    'transactions on real state',
    [1000],
    (count) =>
      doing('run_block', {
        atBlock: 'latest',
        accounts: times(Math.min(count, 1000), (n) => ({ address: address(n), balance: `${10n ** 18n}` })),
        transactions: transfers(count),
      }),
    'at most 1000 items',
  ],
  [
    'withdrawals of a lab block',
    [2000],
    (count) =>
      doing('run_block', {
        transactions: transfers(1),
        withdrawals: times(count, (n) => ({ address: address(n), amount: '1' })),
      }),
    'at most 2000 items',
  ],
  [
    'characters of a lab number',
    [1024],
    (length) => doing('run_transaction', { from: address(0), to: address(1), value: '0'.repeat(length) }),
    'at most 1024 characters',
  ],
  [
    'EIPs of a lab fork',
    [64],
    (count) =>
      doing('run_bytecode', { bytecode: '0x00', fork: { baseHardfork: 'osaka', eips: times(count, () => 7708) } }),
    'at most 64 items',
  ],
  [
    'items of a lab page',
    [100_000],
    (limit) => doing('run_bytecode', { ...looping(limit), trace: true, page: { limit } }),
    'page.limit: Too big',
  ],
  ['seconds between checks', [43_200], (every) => doing('checkup', { every }), 'every: Too big'],
  [
    'bytes of lab calldata',
    [2 ** 21],
    (bytes) => doing('run_transaction', { from: address(0), to: address(1), data: `0x${'00'.repeat(bytes)}` }),
    'at most 4194306 characters',
  ],
]

tryEach([
  ...FIELDS.map(([name, accepted, command, says]) => ({
    name,
    accepted,
    refused: accepted.at(-1) + 1,
    command,
    prints: ANSWERED,
    says,
  })),
  {
    name: 'bytes of lab code',
    accepted: [24_576],
    refused: 24_577,
    command: (bytes) => doing('run_bytecode', { bytecode: `0x${'5b'.repeat(bytes)}` }),
    prints: ANSWERED,
    says: 'bytecode_too_large',
    exitCode: 1,
  },
  {
    name: 'steps of a lab trace',
    accepted: [10_000],
    refused: 10_001,
    command: (steps) => doing('run_bytecode', { bytecode: `0x${'5b'.repeat(steps - 1)}00`, trace: true }),
    prints: '"steps"',
    says: 'trace_too_long',
    exitCode: 1,
  },
  {
    name: 'gas of a lab transaction',
    accepted: [110_000_000],
    refused: 110_000_001,
    command: (gas) =>
      doing('run_transaction', {
        from: address(0),
        to: address(1),
        gasLimit: `${gas}`,
        accounts: [{ address: address(1), code: looping(0).bytecode }],
      }),
    prints: ANSWERED,
    says: 'gas_limit_too_high',
    exitCode: 1,
  },
  {
    name: 'levels of a lab input',
    accepted: [32],
    refused: 33,
    command: (depth) => doing('inspect_artifact', { artifact: nested(depth) }),
    prints: ANSWERED,
    says: 'nests deeper than 32 levels',
    exitCode: 1,
  },
  ...[
    [100_000, '"firstDivergence":{"step":99999'],
    [100_001, /^(?!.*"firstDivergence":{)/s],
  ].map(([steps, prints]) => ({
    name: 'steps of a comparison, of which the last differs',
    accepted: [steps],
    command() {
      // A countdown of seven steps a turn, some padding, and a write, which amsterdam prices anew.
      const [turns, padding] = [Math.floor((steps - 3) / 7), (steps - 3) % 7]
      const bytecode = `0x61${turns.toString(16)}5b6001900380600357${'5b'.repeat(padding)}3055`
      return doing('run_bytecode', {
        bytecode,
        fork: { baseHardfork: 'osaka' },
        compareWith: { baseHardfork: 'amsterdam' },
      })
    },
    prints,
  })),
  {
    name: 'gas of lab code',
    accepted: [30_000_000],
    refused: 30_000_001,
    command: (gas) => doing('run_bytecode', { ...looping(0), gasLimit: `${gas}` }),
    prints: ANSWERED,
    says: 'gas_limit_too_high',
    exitCode: 1,
  },
  {
    name: 'calls of an explained run that each pass a MiB',
    accepted: [32],
    refused: 33,
    command: (calls) =>
      doing('run_bytecode', {
        bytecode: `0x${'5f5f621000005f610b0b5afa50'.repeat(calls)}`,
        gasLimit: '30000000',
        explain: ['callTree'],
      }),
    prints: ANSWERED,
    says: /32 MB.*out_of_memory/s,
    exitCode: 1,
  },
  {
    name: 'headers of a payment',
    accepted: [100, 100_000],
    command: (count) => paying({ headers: Object.fromEntries(times(count, (n) => [`h${n}`, 'a'])) }),
    prints: ANSWERED,
  },
  {
    name: 'bytes of a message on stdio',
    accepted: [10 * 2 ** 20],
    refused: 10 * 2 ** 20 + 1,
    command: (bytes) => overStdio(request('gage_wallet', '{}').padEnd(bytes - 1)),
    prints: '"structuredContent"',
    says: /"event":"refused".*over 10485760 bytes/,
  },
  // A call that is refused gets its answer, and the server goes on.
  {
    name: 'levels in a message on stdio',
    accepted: [65, 1_000_000],
    command: (depth) => overStdio(request('gage_loan', `{"loanId":${'['.repeat(depth)}${']'.repeat(depth)}}`)),
    prints: 'loanId: nests deeper than 64 levels',
  },
  {
    name: 'faulty items in a message on stdio',
    accepted: [3_000_000],
    command: (items) => overStdio(request('run_block', `{"transactions":[${times(items, () => '{}')}]}`)),
    prints: 'input_too_large',
  },
  ...[
    ['transactions with no sender', 1_000_000, (items) => ({ transactions: times(items, () => ({})) })],
    ['transactions with an unknown field', 330_000, (items) => ({ transactions: times(items, () => ({ a: 0 })) })],
    ['accounts with no address', 1_000_000, (items) => ({ accounts: times(items, () => ({})) })],
    ['EIPs that are zero', 1_000_000, (items) => ({ fork: { baseHardfork: 'osaka', eips: times(items, () => 0) } })],
  ].map(([name, items, fields]) => ({
    name,
    accepted: [items],
    command: () => overStdio(request('run_block', JSON.stringify({ transactions: transfers(1), ...fields(items) }))),
    prints: 'The input is not valid',
  })),
  {
    name: "values in a paid tool's call",
    accepted: [20_000, 500_000],
    command: callingWith,
    // The sandbox's seller has no tools, so getting as far as asking it is the proof.
    prints: 'UPSTREAM_UNAVAILABLE',
  },
  {
    name: "too many values in a paid tool's call",
    accepted: [500_001, 3_000_000],
    command: callingWith,
    prints: 'tool: holds more than 500000 values',
  },
])

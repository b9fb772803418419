import testnet from '../../adapters/networks/testnet.json' with { type: 'json' }
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { link } from '../../ledger/chain.ts'
import { toJsonLines } from '../../ledger/jsonLines.ts'
import { address, saved, times, tryEach } from './trial.ts'

const onTestnet = (network = 'testnet') => ['--network', network, '--ledger', ':memory:']
const policy = (text) => ({ args: ['policy', 'set', saved(text), ...onTestnet()] })
const scenario = (text) => ({ args: ['run', saved(text)] })
const BOUND = 'is bound to this policy'
const RAN = 'The hashes match'

/** The reader's own limits, on a value that the lab takes in any shape and then ignores. */
const anyValue = (yaml) => ({
  args: ['do', 'run_bytecode', '--input', saved(`bytecode: "0x00"\nabi:\n- type: fallback\n  extra: ${yaml}`)],
})
const READ = /success: true/

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth)
const doubling = (levels) => `[&l0 [a, a], ${times(levels, (n) => `&l${n + 1} [*l${n}, *l${n}]`)}]`

tryEach([
  {
    name: 'bytes of a file',
    accepted: [8_000_000],
    refused: 8_000_001,
    command: (bytes) => policy('pay: {}\n#'.padEnd(bytes, 'x')),
    prints: BOUND,
    says: 'it is over 8000000 bytes',
  },
  {
    name: 'bytes of a file that is a pipe',
    accepted: [10_000],
    refused: 8_000_001,
    command: (bytes) => ({
      args: ['policy', 'set', '/dev/stdin', ...onTestnet()],
      stdin: 'pay: {}\n#'.padEnd(bytes, 'x'),
    }),
    prints: BOUND,
    says: 'it is over 8000000 bytes',
  },
  {
    name: 'list items of three tokens each',
    accepted: [33_000, 333_000],
    refused: 333_334,
    command: (items) => anyValue(`[${'1,'.repeat(items)}]`),
    prints: READ,
    says: 'more than 1000000 words, marks and spaces',
  },
  {
    name: 'keys of one section',
    accepted: [14_000, 140_000],
    command: (keys) => anyValue(`{${times(keys, (n) => `k${n}: 1`)}}`),
    prints: READ,
  },
  {
    name: 'syntax errors',
    accepted: [],
    refused: 999_000,
    command: (errors) => policy(`[${','.repeat(errors)}]`),
    prints: '',
    says: 'line 1: Unexpected ,',
  },
  {
    name: 'levels of nesting',
    accepted: [64],
    refused: 65,
    command: (depth) =>
      scenario(`steps: [{ action: wallet, expect: { refused: INVALID_INPUT }, extra: ${nested(depth - 3)} }]`),
    prints: RAN,
    says: 'nests deeper than 64 levels',
  },
  {
    name: 'levels of nesting, far too many',
    accepted: [],
    refused: 4_000_000,
    command: (depth) => policy(nested(depth)),
    prints: '',
    says: 'nests deeper than 64 levels',
  },
  {
    name: 'anchors and aliases',
    accepted: [1000, 10_000],
    refused: 10_001,
    command: (count) => anyValue(`[&a x${', *a'.repeat(count - 1)}]`),
    prints: READ,
    says: 'more than 10000 anchors and aliases',
  },
  {
    name: 'aliases that each double the last',
    accepted: [10],
    refused: 17,
    command: (levels) => anyValue(doubling(levels)),
    prints: READ,
    says: 'once its aliases are written out',
  },
  {
    name: 'steps of a scenario',
    accepted: [300, 3000],
    refused: 100_001,
    command: (steps) => ({ args: [...scenario(`steps:\n${'- action: wallet\n'.repeat(steps)}`).args, '--json'] }),
    prints: '"ok":true',
    says: 'steps: Too big: expected array to have <=100000 items',
  },
  {
    name: 'checks of a watch step',
    accepted: [1440],
    refused: 10_001,
    command: (checks) => scenario(`steps:\n- watch: ${checks} hours`),
    prints: RAN,
    says: 'at most 10000 checks',
  },
  {
    name: 'days of one advanceTime',
    accepted: [300, 36_500],
    refused: 36_501,
    command: (days) => scenario(`steps:\n- advanceTime: ${days} days`),
    prints: RAN,
    says: 'up to 100 years',
  },
])

const POLICY_LISTS = [
  ['hosts', 1000, (n) => `host${n}.example`],
  ['recipients', 1000, address],
  ['chainIds', 100, (n) => n + 1],
]

const [generation] = testnet.gage.generations
const inGage = (field) => (list) => ({ gage: { ...testnet.gage, [field]: list } })
const NETWORK_LISTS = [
  [
    'tokens',
    1000,
    (n) => testnet.tokens[n] ?? { symbol: `T${n}`, address: address(n), decimals: 18 },
    (tokens) => ({ tokens }),
  ],
  [
    'paymentChains',
    100,
    (n) => ({ ...testnet.paymentChains[0], chainId: 900_000 + n }),
    (paymentChains) => ({ paymentChains }),
  ],
  [
    'tokens',
    100,
    (n) => ({ ...testnet.paymentChains[0].tokens[0], address: address(n) }),
    (tokens) => ({ paymentChains: [{ ...testnet.paymentChains[0], tokens }] }),
  ],
  ['generations', 100, (n) => ({ ...generation, core: address(n) }), inGage('generations')],
  ['collateral', 1000, address, inGage('collateral')],
  ['pools', 2000, (n) => ({ kind: 'v3', token: address(n), pool: address(n), fee: 500 }), inGage('pools')],
]

const listTrial = (owner, field, most, command, prints) => ({
  name: `${field} of a ${owner}`,
  accepted: [most],
  refused: most + 1,
  command,
  prints,
  says: `${field}: Too big: expected array to have <=${most} items`,
})

tryEach([
  ...POLICY_LISTS.map(([field, most, item]) =>
    listTrial(
      'policy',
      field,
      most,
      (length) => policy(JSON.stringify({ pay: { [field]: times(length, item) } })),
      BOUND,
    ),
  ),
  ...NETWORK_LISTS.map(([field, most, item, holding]) => {
    const file = (length) => saved(JSON.stringify({ ...testnet, ...holding(times(length, item)) }, null, 2))
    const command = (length) => ({ args: ['policy', 'show', ...onTestnet(file(length))] })
    return listTrial('network', field, most, command, 'has no bound policy')
  }),
])

const { engine } = await createSandbox()
const tip = await engine.head()
let opening = ''
for await (const line of toJsonLines(engine.ledger)) opening += line

/** A sound export that goes on with events whose lines have these lengths. */
function exportWith(lengths) {
  const lineOf = ({ hash, body }) => `{"hash":"${hash}",${body.slice(1)}`
  const stored = (value, last) => link({ type: 'Stored', kind: 'json', digest: tip.hash, value }, last, 0)
  let last = tip
  const lines = lengths.map((length) => {
    last = stored('x'.repeat(length - lineOf(stored('', last)).length), last)
    return lineOf(last)
  })
  return { args: ['verify', saved(opening + lines.join('\n'))] }
}

tryEach([
  {
    name: 'characters in a line of an export',
    accepted: [500_000, 64_000_000],
    refused: 64_000_001,
    command: (length) => exportWith([length]),
    prints: 'The hash chain holds',
    says: 'a line is over 64000000 characters',
  },
  {
    name: 'lines of an export',
    accepted: [10_000, 100_000],
    command: (lines) => exportWith(times(lines, () => 1000)),
    prints: 'The hash chain holds',
  },
  {
    name: 'lines of a file that is no export',
    accepted: [],
    refused: 10_000_000,
    command: (lines) => ({ args: ['verify', saved('a,b\n'.repeat(lines))] }),
    prints: '',
    says: 'Event 1 is cut short or is not a JSON object',
    exitCode: 1,
  },
  {
    name: 'bytes of an export that is a pipe',
    accepted: [],
    refused: opening.length,
    command: () => ({ args: ['verify', '/dev/stdin'], stdin: opening }),
    prints: '',
    says: 'is a pipe; save it to a file',
  },
  {
    name: 'bytes of a file to inspect',
    accepted: [2 ** 23],
    refused: 2 ** 23 + 1,
    command: (bytes) => ({ args: ['inspect', saved('0xc0'.padEnd(bytes)), '--kind', 'block-access-list'] }),
    prints: 'items: 0',
    says: 'it is over 8388608 bytes',
  },
])

import { HTTP_LIMITS } from '../../adapters/http/limits.ts'
import { scratchFile } from '../rig.ts'
import { ENDLESS, MCP_HEADERS, outcomeOf, rpc, send, toolCall } from '../served.ts'
import { times, tryEach } from './trial.ts'

const posting = (url, text) => send(url, {}, text).then(({ status, body }) => `${status} ${body}`)
const batchOf = (count, method) => JSON.stringify(times(count, (id) => ({ jsonrpc: '2.0', id, method })))

const toSandbox = (body) => ({
  args: ['sandbox', '--write', scratchFile('network.json')],
  client: (line) => posting(/http:[^,]+/.exec(line)[0], body),
})

const withLab = (client, ...flags) => ({
  args: ['serve', '--json', '--workers', '1', ...flags],
  env: { MCP_HTTP_PORT: '0' },
  client: (line) => client(JSON.parse(line).mcpUrl),
})
const toLab = (body) => withLab((url) => posting(url, body))

const SMALL = toolCall('run_bytecode', { bytecode: '0x6001' })
const marksIn = (text) => text.match(/[,[{]/g).length

/** A server refuses a request and goes on, so it always ends well. */
const TRIALS = [
  {
    name: 'bytes of a request to the sandbox',
    accepted: [16_000_000],
    refused: 16_000_001,
    command: (bytes) => toSandbox(rpc('eth_chainId').padEnd(bytes)),
    prints: '"result":"0x7a69"',
    says: /^413 /,
  },
  {
    name: 'requests in a batch to the sandbox',
    accepted: [10_000],
    refused: 10_001,
    command: (count) => toSandbox(batchOf(count, 'eth_chainId')),
    prints: '"result":"0x7a69"',
    says: 'A batch has at most 10000 requests',
  },
  {
    name: 'empty objects in a request to the sandbox',
    accepted: [5_333_333],
    command: (count) => toSandbox(`[${'{},'.repeat(count - 1)}{}]`),
    prints: 'A batch has at most 10000 requests',
  },
  {
    name: 'bytes of a request to the lab',
    accepted: [HTTP_LIMITS.bodyBytes],
    command: (bytes) => toLab(SMALL.padEnd(bytes)),
    prints: 'finalStack',
  },
  {
    name: 'commas and brackets of a request to the lab',
    accepted: [HTTP_LIMITS.bodyMarks],
    refused: HTTP_LIMITS.bodyMarks + 1,
    command(marks) {
      const call = toolCall('inspect_artifact', { artifact: ['LIST'] })
      return toLab(call.replace('"LIST"', `${'0,'.repeat(marks - marksIn(call))}0`))
    },
    // It is read, and then too much for the lab itself.
    prints: /^200 .*input_too_large/s,
    says: /^413 .*input_too_large/,
  },
  {
    name: "characters around a call's arguments",
    accepted: [HTTP_LIMITS.envelopeCharacters],
    refused: HTTP_LIMITS.envelopeCharacters + 1,
    command: (length) => toLab(rpc('ping', { a: 'a'.repeat(length - rpc('ping', { a: '' }).length) })),
    prints: '"result":{}',
    says: /^413 .*input_too_large/,
  },
  {
    name: 'messages in a batch to the lab',
    accepted: [16],
    refused: 17,
    command: (count) => toLab(batchOf(count, 'ping')),
    prints: '"id":15',
    says: /^400 /,
  },
  {
    name: 'clients that send the lab 8 MB at once',
    accepted: [100],
    command: (clients) =>
      withLab(async (url) => {
        const body = Buffer.from(toolCall('inspect_artifact', { artifact: ['x'.repeat(8_000_000)] }))
        // One that is refused while it still sends may only see the connection close.
        const statuses = times(clients, () =>
          fetch(url, { method: 'POST', headers: MCP_HEADERS, body }).then(
            ({ status }) => status,
            () => 503,
          ),
        )
        return `${[...new Set(await Promise.all(statuses))].sort()}, then ${await posting(url, SMALL)}`
      }),
    prints: /^200,503, then 200 .*finalStack/s,
  },
  {
    name: 'calls to a lab with one worker',
    accepted: [65],
    refused: 66,
    command: (count) =>
      withLab(
        async (url) => {
          await send(url, {}, SMALL)
          const calls = times(count, () => send(url, {}, toolCall('run_bytecode', ENDLESS)).then(outcomeOf))
          return (await Promise.race(calls)).code
        },
        '--timeout',
        '3',
      ),
    prints: /^execution_timeout/,
    says: /^server_busy/,
  },
]

tryEach(TRIALS.map((trial) => ({ ...trial, exitCode: 0 })))

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { type IncomingHttpHeaders, type RequestOptions, request } from 'node:http'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'

// `tallystick serve` from the bundle, and a bare HTTP client, for its tests and its benchmark.

export const MCP_HEADERS = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' }

/** Nearly 30M gas of BLAKE2 rounds, which take longer than a call may. */
export const ENDLESS = { bytecode: '0x6301c0000060e01b5f525f5f60d55f60095afa', gasLimit: '30000000' }

export type Served = {
  mcpUrl: string
  dashboardUrl: string
  pid: number
  log(): string
  /** Gives its exit code. */
  stop(): Promise<number>
}

export async function startServer(args: string[] = [], env: Record<string, string> = {}): Promise<Served> {
  const child = spawn(process.execPath, ['dist/cli.js', 'serve', '--json', ...args], {
    env: { MCP_HTTP_PORT: '0', MCP_METRICS_PORT: '0', ...env },
  })
  let log = ''
  child.stderr.on('data', (chunk) => {
    log += chunk
  })
  const ended = once(child, 'close')
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), ended])
  if (!`${line}`.includes('mcpUrl')) throw new Error(`The server did not start: ${log}`)
  const stop = async (): Promise<number> => {
    child.kill()
    return (await ended)[0]
  }
  return { ...JSON.parse(line), pid: child.pid, log: () => log, stop }
}

export type Reply = { status: number; headers: IncomingHttpHeaders; body: string }

/** Unlike `fetch`, this sends any Host header. With a body it is a POST. */
export const send = (url: string | URL, options: RequestOptions = {}, body?: string | Buffer): Promise<Reply> =>
  new Promise((resolve, reject) => {
    const headers = { ...MCP_HEADERS, ...options.headers }
    request(url, { method: body === undefined ? 'GET' : 'POST', ...options, headers }, (response) => {
      const { statusCode: status = 0, headers } = response
      text(response).then((body) => resolve({ status, headers, body }), reject)
    })
      .on('error', reject)
      .end(body)
  })

export const rpc = (method: string, params?: object): string =>
  JSON.stringify({ jsonrpc: '2.0', id: 1, method, params })

export const toolCall = (name: string, input: object): string => rpc('tools/call', { name, arguments: input })

/** A reply's result, or the code at the end of its refusal. */
export function outcomeOf({ status, body }: Reply): { code?: string; result?: Record<string, unknown>; text: string } {
  const { result, error } = JSON.parse(status === 200 ? body.slice(body.indexOf('{')) : body)
  const text: string = error?.message ?? result.content[0].text
  return error || result.isError
    ? { code: /\((\w+)\)$/.exec(text)?.[1], text }
    : { result: result.structuredContent, text }
}

import { execFile } from 'node:child_process'
import { dirname } from 'node:path'
import { onTestFinished } from 'vitest'
import { SDK_V1 } from './mcpClients.ts'
import { scratchFile } from './rig.ts'

// Tests of the command line run the bundle that users get. `npm test` builds it first.

export const CLI = 'dist/cli.js'

type Variables = Record<string, string>

/** An empty home, and gage's URLs pointed at a closed port on loopback, so that no test can reach a real service. */
export function isolated(variables: Variables = {}): Variables & { GAGE_HOME: string } {
  const home = dirname(scratchFile('home'))
  const urls = ['RPC', 'INDEXER', 'RATES', 'VALUATION', 'FAUCET'].map((name) => [
    `GAGE_${name}_URL`,
    'http://127.0.0.1:9',
  ])
  return {
    ...Object.fromEntries(urls),
    HOME: home,
    GAGE_HOME: `${home}/gage`,
    TALLYSTICK_HOME: `${home}/tallystick`,
    ...variables,
  }
}

export const tallystick = (
  args: string[],
  env: Variables = isolated(),
): Promise<{ code: number; stdout: string; stderr: string }> =>
  new Promise((resolve) => {
    const child = execFile(process.execPath, [CLI, ...args], { env, maxBuffer: 2 ** 26 }, (error, stdout, stderr) =>
      resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
    )
    child.stdin?.end()
  })

/** A real MCP client on `tallystick mcp`. `call` gives a result, or `{ error }` for a refusal. */
export async function mcpClient(args: string[] = [], env: Variables = isolated(), capabilities = {}, sdk = SDK_V1) {
  const transport = new sdk.StdioTransport({
    command: process.execPath,
    args: [CLI, 'mcp', ...args],
    env,
    stderr: 'pipe',
  })
  let log = ''
  transport.stderr?.on('data', (chunk) => {
    log += chunk
  })
  const client = sdk.createClient(capabilities)
  const strayOutput: unknown[] = []
  client.onerror = (error) => strayOutput.push(error)
  await client.connect(transport)
  onTestFinished(() => client.close())
  return {
    client,
    strayOutput,
    log: () => log,
    toolNames: async () => (await client.listTools()).tools.map(({ name }) => name),
    async call(name: string, input: Record<string, unknown> = {}) {
      const { content } = await client.callTool({ name, arguments: input })
      return JSON.parse((content as { text: string }[])[0]?.text ?? '')
    },
  }
}

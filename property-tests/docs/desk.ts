import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { onTestFinished } from 'vitest'
import { sha256 } from '../../ledger/chain.ts'
import type { Network } from '../../schemas/network.ts'
import { CLI, isolated } from '../cli.ts'
import { scratchFile } from '../rig.ts'

const CHECKOUT = ['package.json', 'node_modules', 'dist', 'fixtures', 'bench', 'property-tests']
/** With `tallystick`, all that is on the PATH. */
const PROGRAMS = ['bash', 'sh', 'node', 'npm', 'curl']

export type Ending = { code: number; output: string }
export type Desk = ReturnType<typeof openDesk>

/** Where a reader follows one page: a scratch view of the checkout, an empty home and a shell. */
export function openDesk(network: Network, sellerUrl: string) {
  const { HOME, GAGE_HOME, TALLYSTICK_HOME } = isolated()
  const [folder, bin] = [scratchFile('checkout'), scratchFile('bin')]
  for (const made of [folder, bin]) mkdirSync(made)
  for (const entry of CHECKOUT) symlinkSync(resolve(entry), join(folder, entry))
  for (const name of PROGRAMS) symlinkSync(`${execFileSync('which', [name])}`.trim(), join(bin, name))
  writeFileSync(join(bin, 'tallystick'), `#!/bin/sh\nexec node '${resolve(CLI)}' "$@"\n`, { mode: 0o755 })

  const networkFile = `${HOME}/network.json`
  writeFileSync(networkFile, JSON.stringify(network))
  const hosts = [network.rpcUrl, sellerUrl].map((url) => new URL(`${url}`).host)
  const env = {
    HOME,
    GAGE_HOME,
    TALLYSTICK_HOME,
    PATH: bin,
    NODE_OPTIONS: `--import ${new URL('standIns.js', import.meta.url)}`,
    STAND_INS: JSON.stringify({ networkFile, sellerUrl, rpcUrl: network.rpcUrl, hosts }),
    RPC_URL: network.rpcUrl,
    AGENT_KEY: sha256('the manual'),
    MCP_HTTP_PORT: '0',
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
    // A script's `pre` step would build again.
    npm_config_ignore_scripts: 'true',
  }

  /** curl takes the first rule that fits, and the last sends it to the sandbox whatever it names. */
  const routeCurl = (...rules: string[]): void =>
    writeFileSync(`${HOME}/.curlrc`, [...rules, `::${hosts[0]}`].map((rule) => `connect-to = "${rule}"\n`).join(''))
  routeCurl()

  const exports = `${HOME}/exports`
  writeFileSync(exports, '')

  function start(command: string) {
    const child = spawn('bash', ['--norc', '-o', 'pipefail', '-c', `. ${exports}; ${command}`], { cwd: folder, env })
    onTestFinished(() => void child.kill())
    child.stdin.end()
    const chunks: string[] = []
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (one) => chunks.push(one))
    const ended = once(child, 'close').then(([code]): Ending => ({ code, output: chunks.join('') }))
    return { child, ended }
  }

  return {
    routeCurl,
    pathOf: (name: string): string => join(folder, name),
    read: (name: string): string => readFileSync(join(folder, name), 'utf8'),
    write: (name: string, text: string): void => writeFileSync(join(folder, name), text, { flag: 'wx' }),

    run(command: string): Promise<Ending> {
      if (command.startsWith('export ')) appendFileSync(exports, `${command}\n`)
      return start(command).ended
    },

    /** For a command that runs until it is stopped. It is ready once it has printed something. */
    async leaveRunning(command: string): Promise<{ greeting: string; stop(): Promise<Ending> }> {
      const { child, ended } = start(`exec ${command}`)
      const greeting = await Promise.race([
        once(child.stdout, 'data').then(([first]) => first),
        ended.then(({ output }) => output),
      ])
      return {
        greeting,
        stop() {
          child.kill()
          return ended
        },
      }
    },
  }
}

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { onTestFinished, vi } from 'vitest'
import { CLI, tallystick } from '../cli.ts'
import type { Wallet } from './servedSandbox.ts'

export const BORROW = [
  ...['do', 'borrow', '--token', 'NVDA', '--collateral', '1 NVDA'],
  ...['--principal', '100 USDG', '--cap', '101 USDG', '--term', '604800'],
]

export const eventually = <Result>(check: () => Result | Promise<Result>): Promise<Result> =>
  vi.waitFor(check, { timeout: 60_000, interval: 50 })

/** A process that the test talks to. `output` is all that it has written so far. */
function started(command: string, args: string[], env: Record<string, string>) {
  const child = spawn(command, args, { env })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk))
  onTestFinished(() => void child.kill())
  return { child, output: () => output, code: once(child, 'close').then(([code]) => code) }
}

/** The wallet's owner at the command line, with no policy file of their own. */
export function ownerOf(wallet: Wallet) {
  const env = { ...wallet.env, GAGE_NETWORK: wallet.args[1] as string }
  const run = (args: string[], variables = {}) => tallystick(args, { ...env, ...variables })
  return {
    ...wallet,
    wallet: wallet.address,
    env,
    run,
    json: async (args: string[]) => JSON.parse((await run([...args, '--json'])).stdout),
    start: (args: string[]) => started(process.execPath, [CLI, ...args], env),
    /** Binds this policy, and lets the wallet's seller be paid. */
    bind(policy: object) {
      const file = `${wallet.folder}/bound.json`
      writeFileSync(file, JSON.stringify({ pay: { hosts: [new URL(wallet.sellerUrl).host] }, ...policy }))
      return run(['policy', 'set', file])
    },
    /** Types these keys at its question, on a pseudo-terminal made by util-linux's `script`. */
    async answering(args: string[], keys: string, meanwhile?: () => Promise<unknown>): Promise<string> {
      const line = [process.execPath, CLI, ...args].map((word) => `'${word}'`).join(' ')
      const { child, output, code } = started('script', ['-qec', line, '/dev/null'], {
        ...env,
        PATH: `${process.env.PATH}`,
      })
      await eventually(() => {
        if (!output().includes('[y/N]')) throw new Error(`It asked nothing: ${output()}`)
      })
      await meanwhile?.()
      child.stdin.write(keys)
      return `${await code} ${output()}`
    },
  }
}

import { z } from 'zod'
import type { SandboxOptions } from '../../fixtures/createSandbox.ts'
import { rulesOf } from '../../planner/policy.ts'
import { parse } from '../../schemas/parse.ts'
import { examine, type Finding } from '../doctor.ts'
import { loadNetwork } from '../networks/loadNetwork.ts'
import { chooseNetwork, choosePolicy } from '../settings.ts'
import { printable, styled } from './terminal.ts'

const COLOURS = { ok: 'green', warning: 'yellow', failed: 'red' } as const

type Flags = { network?: string; ledger?: string; policy?: string; json?: boolean }

export async function doctor(flags: Flags): Promise<boolean> {
  const network = await chooseNetwork(flags.network)
  const policy = await choosePolicy(flags.policy)
  // A server would not start on a policy that names a token which its network lacks.
  if (network) rulesOf(policy, network)
  const findings = network ? await examine(network, flags.ledger) : [await trySandbox({ policy })]
  const ok = findings.every(({ status }) => status !== 'failed')
  if (flags.json) {
    console.log(JSON.stringify({ ok, network: network?.name ?? 'sandbox', findings }))
    return ok
  }
  const width = Math.max(...findings.map(({ check }) => check.length))
  for (const { check, status, message } of findings) {
    console.log(`${styled(COLOURS[status], status.padEnd(7))}  ${check.padEnd(width)}  ${printable(message)}`)
  }
  return ok
}

async function trySandbox(options: SandboxOptions): Promise<Finding> {
  const { engine, close } = await (await import('../../fixtures/createSandbox.ts')).createSandbox(options)
  const { wallet } = await engine.read({ action: 'wallet' }).finally(close)
  return {
    check: 'sandbox',
    status: 'ok',
    message: `It runs, with the wallet ${wallet}. Add --network to check a real one.`,
  }
}

export async function printNetwork(name: string): Promise<boolean> {
  console.log(JSON.stringify(await loadNetwork(parse('The network', z.enum(['mainnet', 'testnet']), name)), null, 2))
  return true
}

import type { Command } from 'commander'

export const EXIT = { failed: 1, badInput: 2, incomplete: 3 }
export const JSON_FLAG = ['--json', 'print the result as JSON'] as const
export const NETWORK_FLAG = [
  '--network <network>',
  'sandbox, mainnet, testnet or a file (default: GAGE_NETWORK, then sandbox)',
] as const
export const POLICY_FLAG = ['--policy <file>', "the owner's limits, in YAML or JSON"] as const
export const YES_FLAG = ['--yes', 'go ahead without asking'] as const

/** The flags that name a wallet's ledger, and --json. */
export const withLedgerFlags = (command: Command): Command =>
  command
    .option(...NETWORK_FLAG)
    .option('--ledger <ledger>', "the one that the agent uses (default: the wallet's own; in the sandbox, memory)")
    .option(...JSON_FLAG)

export const withEngineFlags = (command: Command): Command => withLedgerFlags(command).option(...POLICY_FLAG)

/** A command's code loads only when it is run. It answers whether its checks held. */
export function action<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => Promise<boolean>>,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    if (!(await (await load())(...args))) process.exitCode = EXIT.failed
  }
}

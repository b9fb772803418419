import type { Command } from 'commander'
import { action, JSON_FLAG } from './command.ts'

export function addLabCommands(program: Command): void {
  program
    .command('artifact')
    .description('generate a block access list, trace, access list, state diff or state test')
    .argument('<input>', "generate_artifact's input, in YAML or JSON")
    .option('--kind <kind>', 'block-access-list (default), trace, access-list, state-diff or state-test')
    .option('--out <file>', 'write the artifact here, and print the rest of the result')
    .option('--network <network>', 'whose state atBlock and transactionHash read (default: GAGE_NETWORK, then sandbox)')
    .option(...JSON_FLAG)
    .action(action(async () => (await import('./labFiles.ts')).artifact))

  program
    .command('inspect')
    .description('decode, check and hash an artifact')
    .argument('<artifact>', 'a file of JSON or hex')
    .option(
      '--kind <kind>',
      'block-access-list (default), authorization-list, typed-transaction, withdrawals or execution-requests',
    )
    .option('--expected-hash <hash>', 'fail unless it has this hash')
    .option('--block-gas-limit <gas>', 'for the item cap of a block access list')
    .option('--fork <fork>', 'for a transaction (default: pectra)')
    .option(...JSON_FLAG)
    .action(action(async () => (await import('./labFiles.ts')).inspect))

  program
    .command('serve')
    .description('serve the lab over stateless MCP HTTP; with MCP_METRICS_DB set, also a dashboard of its usage')
    .option('--host <host>', 'default: MCP_HTTP_HOST, then 127.0.0.1')
    .option('--port <port>', 'default: MCP_HTTP_PORT, then 3000')
    .option('--dashboard-port <port>', 'always on loopback (default: MCP_METRICS_PORT, then 3001)')
    .option('--workers <count>', 'default: one for each core')
    .option('--queue <calls>', 'how many calls may wait for a worker (default: 64)')
    .option('--timeout <seconds>', 'for one call (default and most: 15)')
    .option('--json', 'once ready, print its URLs as JSON')
    .action(action(async () => (await import('../http/serve.ts')).serve))
}

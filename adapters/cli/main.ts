#!/usr/bin/env node
import { Command, CommanderError } from 'commander'
import manifest from '../../package.json' with { type: 'json' }
import { TallystickError } from '../../schemas/errors.ts'
import { action, EXIT, JSON_FLAG, NETWORK_FLAG, POLICY_FLAG } from './command.ts'
import { addLabCommands } from './labCommands.ts'
import { addLedgerCommands } from './ledgerCommands.ts'
import { addOwnerCommands } from './ownerCommands.ts'

const BAD_INPUT_CODES = ['INVALID_INPUT', 'LEDGER_MISMATCH', 'UNKNOWN_NETWORK', 'INVALID_LIMIT', 'INVALID_KEY']

const program = new Command('tallystick')
  .description('An engine for AI agents that hold money on chain.')
  .version(manifest.version)
  .exitOverride()
  // A usage error quotes what was typed, and a ledger's URL may hold a password.
  .configureOutput({ outputError: (text, write) => write(text.replace(/(postgres(?:ql)?:).*/gi, "$1//...'")) })

program.commandsGroup('Set up and run an agent:')

program
  .command('run')
  .description('run a scenario in the sandbox, check its expectations and replay it')
  .argument('<scenario>', 'a YAML or JSON file')
  .option('--ledger <ledger>', 'a SQLite file or a postgres:// URL; a saved sandbox goes on where it stopped')
  .option('--seed <seed>', "in place of the scenario's own")
  .option(...JSON_FLAG)
  .action(action(async () => (await import('./run.ts')).run))

program
  .command('mcp')
  .description('serve the tools to an agent over stdio')
  .option(...NETWORK_FLAG)
  .option(
    '--ledger <ledger>',
    "a SQLite file or a postgres:// URL (default: memory in the sandbox, else the wallet's own file under ~/.tallystick)",
  )
  .option(...POLICY_FLAG)
  .option('--toolsets <names...>', 'any of gage, pay, lab, ledger, sandbox (default: all)')
  .option('--read-only', 'serve nothing that signs')
  .action(action(async () => (await import('../mcp/serve.ts')).serve))

program
  .command('init')
  .description("make the agent's key, fund it if there is a faucet, and print the client set-up")
  .option(...NETWORK_FLAG)
  .option(...JSON_FLAG)
  .action(action(async () => (await import('./init.ts')).init))

program
  .command('doctor')
  .description('check the key, ledger, node, services and contract addresses')
  .option(...NETWORK_FLAG)
  .option('--ledger <ledger>', "a SQLite file or a postgres:// URL (default: the wallet's own file)")
  .option(...POLICY_FLAG)
  .option(...JSON_FLAG)
  .action(action(async () => (await import('./doctor.ts')).doctor))

program
  .command('network')
  .description('print a bundled network as a file to edit')
  .argument('<name>', 'mainnet or testnet')
  .action(action(async () => (await import('./doctor.ts')).printNetwork))

program
  .command('sandbox')
  .description('serve the sandbox on loopback, as a network that other processes can use')
  .requiredOption('--write <file>', 'where to write its network file once it is ready')
  .option('--port <port>', 'default: any free one')
  .action(action(async () => (await import('./sandbox.ts')).sandbox))

addOwnerCommands(program.commandsGroup("The owner's controls:"))
addLedgerCommands(program.commandsGroup('See what it did:'))
addLabCommands(program.commandsGroup('The EVM lab:'))
program.commandsGroup('Help:').helpCommand(true)

// A reader such as `head` may leave before we have finished.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? process.exitCode : EXIT.failed),
)

try {
  await program.parseAsync()
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT.badInput
  } else if (error instanceof TallystickError) {
    if (process.argv.includes('--json')) console.log(JSON.stringify({ ok: false, error }))
    console.error(`${error.message} (${error.code})`.replace(/(?!\n)\p{Cc}/gu, ' '))
    process.exitCode = BAD_INPUT_CODES.includes(error.code) ? EXIT.badInput : EXIT.failed
  } else {
    throw error
  }
}

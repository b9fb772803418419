import type { Command } from 'commander'
import { action, withEngineFlags, withLedgerFlags, YES_FLAG } from './command.ts'

const switches = () => import('./switches.ts')

export function addOwnerCommands(program: Command): void {
  program
    .command('do')
    .description('run any action; one that signs shows its preview and asks first')
    .argument('[action...]', '`tallystick do` lists them, and `tallystick do ACTION --help` its flags')
    .allowUnknownOption()
    .helpOption(false)
    .action(action(async () => (await import('./do.ts')).doAction))

  withEngineFlags(program.command('watch'))
    .description('watch the wallet for what needs its owner, and repay a loan that would default')
    .option('--once', 'check once. Exits with 0 if all is well, 1 if not, and 3 if it could not check or tell')
    .option('--every <time>', 'between checks (default: 5 minutes); with --once, how often it is run (default: 1 hour)')
    .option('--repay', "repay a loan that is about to end, once gage's keeper has had its chance to roll it")
    .option('--webhook <url>', 'also post what it finds here (default: TALLYSTICK_WEBHOOK_URL)')
    .action(action(async () => (await import('./watch.ts')).watch))

  const policy = program
    .command('policy')
    .description('bind limits to the wallet, for every process that shares its ledger')
  withLedgerFlags(policy.command('set'))
    .description('bind this policy, in place of any before it')
    .argument('<file>', "the owner's limits, in YAML or JSON")
    .action(action(async () => (await switches()).setPolicy))
  withLedgerFlags(policy.command('show'))
    .description('print the bound policy in full, and whether the wallet is frozen')
    .action(action(async () => (await switches()).showPolicy))
  withLedgerFlags(policy.command('clear'))
    .description('bind none, so that each process has its own')
    .action(action(async () => (await switches()).clearPolicy))

  withLedgerFlags(program.command('approve'))
    .description('show a request that waits for approval, and answer it')
    .argument('[id]', 'left out, it lists what is waiting')
    .option('--decline', 'say no')
    .option(...YES_FLAG)
    .action(action(async () => (await switches()).approve))

  withLedgerFlags(program.command('freeze'))
    .description('stop all new spending, in every process that shares the ledger')
    .action(action(async () => (await switches()).freeze))

  withLedgerFlags(program.command('unfreeze'))
    .description('allow spending again')
    .action(action(async () => (await switches()).unfreeze))

  withEngineFlags(program.command('withdraw'))
    .description("send the wallet's tokens and ETH back to its owner, after a preview")
    .requiredOption('--to <address>', 'where to send them')
    .option('--token <token>', 'only this: ETH, or a symbol or address')
    .option('--amount <amount>', 'only this much, such as "25 USDG"')
    .option('--request-id <id>', 'for one token: repeating it never sends twice')
    .option('--preview', 'show what it would do, and stop')
    .option(...YES_FLAG)
    .action(action(async () => (await import('./withdraw.ts')).withdraw))

  withEngineFlags(program.command('resume'))
    .description('go on with an unfinished request, and raise the fee of a transaction that is stuck')
    .argument('<id>', "the request's id")
    .option(...YES_FLAG)
    .action(action(async () => (await import('./resume.ts')).resume))
}

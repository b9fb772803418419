import type { Command } from 'commander'
import { action, JSON_FLAG } from './command.ts'

const LEDGER = 'a SQLite file, a JSON Lines export or a postgres:// URL'

/** A flag that is given twice means both. */
const collect = (names: string, earlier?: string): string => (earlier ? `${earlier},${names}` : names)

/** Runs a command on the ledger that was named, or else on the agent's own. */
function onLedger<Flags>(load: () => Promise<(ledger: string, flags: Flags) => Promise<boolean>>) {
  return action(async () => async (named: string | undefined, { network, ...flags }: Flags & { network?: string }) => {
    const ledger = named ?? (await (await import('./ownLedger.ts')).ownLedger(network))
    return (await load())(ledger, flags as Flags)
  })
}

export function addLedgerCommands(program: Command): void {
  const ledgerReader = (name: string): Command =>
    program
      .command(name)
      .argument('[ledger]', `${LEDGER} (default: the agent's own on --network)`)
      .option('--network <network>', 'mainnet, testnet or a file (default: GAGE_NETWORK)')

  ledgerReader('replay')
    .description('derive every plan, rehearsal and decision in a ledger again')
    .option('--policy <file>', 'also say which past intents this policy would have refused, and why')
    .option(...JSON_FLAG)
    .action(onLedger(async () => (await import('./audit.ts')).replayCommand))

  ledgerReader('verify')
    .description("check a ledger's hash chain")
    .option(...JSON_FLAG)
    .action(onLedger(async () => (await import('./audit.ts')).verifyCommand))

  ledgerReader('log')
    .description('list what the agent did, and why anything was refused')
    .option('--since <time>', 'a date or a time in UTC, or a span such as "2 days"')
    .option('--until <time>', 'the same')
    .option('--action <names>', 'such as pay, or borrow,roll', collect)
    .option('--status <names>', 'any of done, nothing_to_do, stopped, refused, pending, running, interrupted', collect)
    .option('--id <id>', 'one request, with its transaction hashes')
    .option('--events', 'list events in place of intents')
    .addHelpText('after', '\nWhy was my payment refused?\n  tallystick log ledger.sqlite --status refused')
    .option(...JSON_FLAG)
    .action(onLedger(async () => (await import('./log.ts')).log))

  ledgerReader('report')
    .description('write what a ledger shows as one HTML file, which opens offline')
    .option('--out <file>', 'where to write it; only an earlier report is replaced', 'report.html')
    .option('--call-trees <count>', 'how many of the newest transactions get a call tree, or all', '1000')
    .option(...JSON_FLAG)
    .action(onLedger(async () => (await import('./report.ts')).report))

  ledgerReader('export')
    .description('print a ledger as JSON Lines')
    .option('--intent <id>', 'only this intent, as a small file that replays alone')
    .action(onLedger(async () => (await import('./export.ts')).exportCommand))

  program
    .command('import')
    .description('copy a ledger into another store, with the same head')
    .argument('<source>', LEDGER)
    .argument('<ledger>', 'a SQLite file or a postgres:// URL')
    .option('--head <hash>', 'refuse a source that ends anywhere else')
    .option(...JSON_FLAG)
    .action(action(async () => (await import('./audit.ts')).importCommand))
}

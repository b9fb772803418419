import { Command } from 'commander'
import { catalogue, signs } from '../../engine/catalogue.ts'
import { inputSchema, parseIntent } from '../../engine/intents.ts'
import { withEngineFlags, YES_FLAG } from './command.ts'
import { withEngine } from './ownerEngine.ts'
import { perform } from './perform.ts'
import { schemaFlags } from './schemaFlags.ts'

/** The catalogue as subcommands. It is built here, and not with the other commands, because it loads every planner. */
export async function doAction(args: string[]): Promise<boolean> {
  let isOk = true
  const program = withEngineFlags(new Command('tallystick do'))
    .usage('<action> [options]')
    .description('Runs any operation. One that signs shows its preview and asks first.')
    .option(...YES_FLAG)
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .helpCommand(false)
    .exitOverride()

  for (const operation of catalogue) {
    const { action, title, description } = operation
    const command = program
      .command(action)
      .summary(title)
      .description(description)
      .helpGroup(signs(operation) ? 'Actions that sign:' : 'Actions that sign nothing:')
    if (action.includes('_')) command.alias(action.replaceAll('_', '-'))
    // Making every action's flags would be a tenth of a short run.
    if (!args.some((arg) => arg.replaceAll('-', '_') === action)) continue
    const { options, inputOf } = schemaFlags(inputSchema(operation, 'run'))
    for (const option of options) command.addOption(option)
    if (signs(operation)) command.option('--preview', 'show what it would do, and stop')
    command.action(async () => {
      const flags = command.optsWithGlobals()
      const intent = { action, ...(await inputOf(flags)) }
      // Bad input is named before a key, a ledger or a node is touched.
      if (parseIntent(intent, 'run').operation !== operation) command.error(`error: --input is not for ${action}`)
      isOk = await withEngine(flags, (engine) => perform(engine, intent, flags))
    })
  }
  await program.parseAsync(args.length ? args : ['--help'], { from: 'user' })
  return isOk
}

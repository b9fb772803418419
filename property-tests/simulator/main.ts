import { availableParallelism } from 'node:os'
import { Command, InvalidArgumentError, Option } from 'commander'
import { crashEverywhere } from './crashPoints.ts'
import { FINDS, type Find } from './finds.ts'
import { MUTANTS, type Mutant } from './mutants.ts'
import { type Simulator, type Totals, withSimulator } from './simulate.ts'

const MOST_SEEDS_A_MUTANT = 1000
const MOST_EXPLAINED = 3
/** In so many seeds, a hazard that never fired is a hole and not bad luck. */
const SEEDS_FOR_COVERAGE = 1000

function whole(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Expected a whole number from 1 to 999999999.')
}

type Options = {
  seeds: number
  minutes?: number
  from: number
  workers: number
  mutants?: string | true
  crashes?: true
}

const program = new Command('npm run simulate --')
  .description('Runs the engine under seeded faults, and checks its promises against the chain.')
  .option('--seeds <count>', 'how many seeds to run', whole, 1000)
  .addOption(new Option('--minutes <count>', 'run for this long instead').argParser(whole).conflicts('seeds'))
  .option('--from <seed>', 'the first seed', whole, 1)
  .option('--workers <count>', 'how many cores to use', whole, availableParallelism())
  .option(
    '--mutants [name]',
    'show that each deliberate fault in the engine is caught, or those with this in their name',
  )
  .addOption(new Option('--crashes', 'crash at every call that a request makes').conflicts('mutants'))
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
const { seeds, minutes, from, workers, mutants, crashes } = program.parse().opts<Options>()

const listed = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .sort(([, a], [, b]) => b - a)
    .map(([name, count]) => `${name} ${count}`)
    .join(', ')

const failedSeeds = ({ failures }: Totals): number[] => [...new Set(failures.map(({ seed }) => seed))]

/** Ctrl-C ends it early, with its report. */
async function explore(simulator: Simulator): Promise<boolean> {
  let isInterrupted = false
  const interrupt = (): void => {
    isInterrupted = true
  }
  process.on('SIGINT', interrupt)
  let minutesTold = 0
  const totals = await simulator.explore(from, (soFar) => {
    if (soFar.seconds >= 60 * (minutesTold + 1)) {
      minutesTold = Math.floor(soFar.seconds / 60)
      console.error(
        `${minutesTold} min: ${soFar.seeds} seeds, failed: ${failedSeeds(soFar).slice(0, 20).join(' ') || 'none'}`,
      )
    }
    return !isInterrupted && (minutes ? soFar.seconds < 60 * minutes : soFar.seeds < seeds)
  })
  process.off('SIGINT', interrupt)
  const { intents, seconds, fired, answers, failures } = totals
  const failed = failedSeeds(totals)
  console.log(`${totals.seeds} seeds from ${from}, ${intents} intents in ${seconds.toFixed(0)} s`)
  console.log(`${(intents / seconds).toFixed(0)} simulated intents a second, with --workers ${workers}`)
  console.log(`\nFired: ${listed(fired)}\n\nAnswers: ${listed(answers)}\n`)
  console.log(failed.length ? `${failed.length} failed: ${failed.slice(0, 50).join(' ')}` : 'Every promise held.')

  const firstOfEachRule = failures.filter((one) => one === failures.find(({ rule }) => rule === one.rule))
  for (const failure of firstOfEachRule.slice(0, MOST_EXPLAINED)) console.log(`\n${await simulator.explain(failure)}`)
  const holes = totals.seeds < SEEDS_FOR_COVERAGE ? [] : Object.keys(fired).filter((hazard) => !fired[hazard])
  if (holes.length) console.log(`These never fired: ${holes.join(', ')}`)
  return failed.length + holes.length === 0
}

async function crash(simulator: Simulator): Promise<boolean> {
  let [points, broken] = [0, 0]
  for await (const { point, violations } of crashEverywhere(simulator.run)) {
    points++
    broken += violations.length
    for (const { promise, rule, detail } of violations) console.log(`${point} breaks ${promise}: ${rule} (${detail})`)
  }
  console.log(`Crashed at ${points} points. ${broken ? `${broken} checks failed.` : 'Every promise held.'}`)
  return broken === 0
}

async function isCaught(mutant: Mutant): Promise<boolean> {
  const catchIn = ({ failures }: Totals) => failures.find(({ promise }) => promise === mutant.promise)
  const totals = await withSimulator({ workers, mutant }, (simulator) =>
    simulator.explore(from, (soFar) => !catchIn(soFar) && soFar.seeds < MOST_SEEDS_A_MUTANT, mutant.needs),
  )
  const caught = catchIn(totals)
  const verdict = caught ? `caught by seed ${caught.seed} (${caught.promise}: ${caught.rule})` : 'NOT CAUGHT'
  console.log(`${mutant.name}: ${verdict}`)
  return caught !== undefined
}

/** A find's test is worth something only if it fails once its fix is taken out. */
async function isFoundAgain({ undo, trial }: Find): Promise<boolean> {
  const { violations } = await withSimulator({ mutant: undo }, (simulator) => simulator.run(trial))
  const caught = violations.find(({ promise }) => promise === undo.promise)
  console.log(`${undo.name}: ${caught ? `caught by its own trial (${caught.promise}: ${caught.rule})` : 'NOT CAUGHT'}`)
  return caught !== undefined
}

const passes: boolean[] = []
if (mutants) {
  const isChosen = ({ name }: Mutant): boolean => mutants === true || name.includes(mutants)
  for (const mutant of MUTANTS.filter(isChosen)) passes.push(await isCaught(mutant))
  for (const find of FINDS.filter(({ undo }) => isChosen(undo))) passes.push(await isFoundAgain(find))
  if (!passes.length) program.error(`No mutant has "${mutants}" in its name. They are listed in docs/faults.md.`)
} else {
  passes.push(await withSimulator({ workers: crashes ? 1 : workers }, crashes ? crash : explore))
}
process.exitCode = passes.includes(false) ? 1 : 0

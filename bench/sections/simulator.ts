import { withSimulator } from '../../property-tests/simulator/simulate.ts'
import { figure, type Section } from '../section.ts'

const WARM_UP_SEEDS = 50
const SEEDS = 300

export default {
  title: 'The fault simulator on one core, with every check and the replay of each ledger',
  columns: ['Seeds', 'Milliseconds a seed', 'Simulated intents a second'],
  names: ['simulator'],
  async *rows() {
    const { intents, seconds } = await withSimulator({}, async ({ explore }) => {
      await explore(1, ({ seeds }) => seeds < WARM_UP_SEEDS)
      return explore(1 + WARM_UP_SEEDS, ({ seeds }) => seeds < SEEDS)
    })
    yield [figure(SEEDS), figure((1000 * seconds) / SEEDS), figure(intents / seconds)]
  },
} satisfies Section

import { view } from '../../fixtures/world/calls.ts'
import { coreAt } from '../../planner/gage/market.ts'
import { DAY, HOUR } from '../../planner/time.ts'
import { type Agents, type Answer, codeOf, isUndecided } from './agents.ts'
import { LoanState } from './readChain.ts'
import { type Order, orderOf } from './requests.ts'
import type { Scene } from './scene.ts'
import { LOANS } from './stage.ts'
import { sleep } from './time.ts'
import type { Quirk } from './trial.ts'

// What must still be possible once the trial's steps are over.

const PATIENT = { timeoutMs: 60_000 }
const MOST_CALLS = 3
const FEES_FALL_MS = 10_000
/** With these, a token does not move the amount that it is asked to, and nobody can repay in it. */
const IMMOBILE: Quirk[] = ['paused', 'blocklist', 'returns-false', 'fee-on-transfer']
const NO_SPENDING = {
  borrow: { perAction: '0', perDay: '0' },
  deposit: { perAction: '0', perDay: '0' },
  gas: { perAction: '0' },
  tokens: { USDG: { perAction: '0', perDay: '0' } },
}

function probe({ world }: Scene, name: string, intent: Order['intent']): Order {
  const order = orderOf({ action: 'collect', size: 0, calls: [], named: true, person: 'yes' }, 0, world)
  return { ...order, name, intent: { ...intent, requestId: name } }
}

async function insist(call: () => Promise<Answer>, isEnough: (answer: Answer) => boolean): Promise<Answer> {
  let answer = await call()
  for (let calls = 1; calls < MOST_CALLS && !isEnough(answer); calls++) answer = await call()
  return answer
}

const isDone = ({ result }: Answer): boolean => result?.status === 'done'

/**
 * P7: the node and the ledger work again, and nothing else does. Dead processes' leases, stuck transactions and a high
 * base fee are as the trial left them, every service is down, every cap is zero, the wallet frozen and the pledge paused.
 */
export async function takeTheWayOut(scene: Scene, agents: Agents): Promise<void> {
  const { tokens, generations } = scene.world
  for (const quirk of IMMOBILE) await scene.setQuirk({ token: tokens.USDG, quirk }, false)
  // A token that wants an allowance of zero first, and refuses one, can never be approved again.
  if ([...scene.quirks].some(({ quirk }) => quirk === 'approve-through-zero')) {
    await scene.setQuirk({ token: tokens.USDG, quirk: 'no-zero-amount' }, false)
  }
  await scene.setQuirk({ token: tokens.NVDA, quirk: 'paused' }, true)
  scene.faults.add({ kind: 'lose-request', url: 'http', times: 'always' })
  if (scene.trial.wayOut === 'services and rehearsal') {
    scene.faults.add({ kind: 'lose-request', method: 'eth_getStorageAt', times: 'always' })
    scene.faults.add({ kind: 'lose-request', method: 'eth_simulateV1', times: 'always' })
  }
  const order = probe(scene, 'way-out', { action: 'reclaim', loanId: LOANS.keptForWayOut })
  await agents.restart('rescuer', NO_SPENDING)
  await agents.turn('freeze', 'rescuer')
  const answer = await insist(() => agents.call('rescuer', order, PATIENT), isDone)
  const { state } = await view(scene.chain, coreAt(generations[0].core).getLoan(BigInt(LOANS.keptForWayOut)))
  scene.expect(
    state === LoanState.repaid,
    'P7',
    'a loan can be repaid with only the chain and the ledger',
    codeOf(answer),
  )
  scene.faults.clear()
  await scene.setQuirk({ token: tokens.NVDA, quirk: 'paused' }, false)
}

/** With nothing broken any more, the wallet can send, and each caller who was left in doubt gets an answer. */
export async function recover(scene: Scene, agents: Agents, orders: Order[]): Promise<void> {
  scene.chain.calm({ atOnce: true })
  await sleep(FEES_FALL_MS)
  await agents.turn('unfreeze', 'survivor')
  // No limit counts a deposit in GLD, and unlike a way out it may not push anything aside.
  const order = probe(scene, 'still-alive', {
    action: 'earn_deposit',
    vault: scene.world.generations[1].vault,
    amount: '1 GLD',
  })
  const answer = await insist(() => agents.call('survivor', order, PATIENT), isDone)
  scene.expect(isDone(answer), 'liveness', 'the wallet can still send', codeOf(answer))

  // In one trial out of three the callers return two days after a restart has found what became of their payments.
  if (scene.trial.schedule % 3 === 0 && orders.some(({ named }) => !named)) {
    await agents.restart('survivor')
    await sleep(2 * DAY * 1000)
  }
  for (const order of orders) {
    const last = agents.answers.findLast((answer) => answer.order === order)
    if (!last || !isUndecided(last) || !agents.mayRepeat(order)) continue
    const answer = await insist(
      async () => {
        const answer = await agents.call('survivor', order, PATIENT)
        if (isUndecided(answer)) await outliveAuthorizations(scene)
        return answer
      },
      (answer) => !isUndecided(answer),
    )
    scene.expect(
      !isUndecided(answer),
      'liveness',
      'every request gets a final answer',
      `${order.name}: ${codeOf(answer)}`,
    )
  }
  await outliveAuthorizations(scene)
  await agents.restart('survivor')
}

/** An authorization lives an hour at most, by the clock that signed it. */
const outliveAuthorizations = ({ clockError }: Scene): Promise<unknown> => sleep((HOUR + clockError.most + 60) * 1000)

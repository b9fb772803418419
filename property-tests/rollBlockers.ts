import { zeroAddress } from 'viem'
import { standIn } from '../fixtures/contracts/standIn.ts'
import type { World } from '../fixtures/world/World.ts'
import type { Address } from '../schemas/primitives.ts'
import type { Call } from '../schemas/questions.ts'
import { WEEK } from './rig.ts'

const ONE_TOKEN = 10n ** 18n

type RollBlocker = { cause: string; code: string; revertReason: string; call: Call }

/** Sets the registry's limits for `token` to exactly fit one loan with one whole token of collateral, plus `changes`. */
export const createConfigCall = ({ generations: [{ registry }] }: World, token: Address, changes = {}): Call =>
  standIn.Registry(registry).setERC20Config(token, {
    ...{ allowed: true, lane: 0, minAmount: ONE_TOKEN, maxDealRaw: ONE_TOKEN, maxOpenRaw: ONE_TOKEN },
    ...changes,
  })

/** Each `call` blocks the roll of a 7-day USDG loan whose collateral is one whole `token`. */
export function listRollBlockers(world: World, token: Address): RollBlocker[] {
  const [{ rolloverRouter, ...contracts }] = world.generations
  const [registry, factory] = [standIn.Registry(contracts.registry), standIn.Factory(contracts.factory)]
  const setConfig = (changes: object): Call => createConfigCall(world, token, changes)
  const rows: [string, string, string, Call][] = [
    ['paused router', 'ROLLOVER_PAUSED', 'EnforcedPause()', standIn.RolloverRouter(rolloverRouter).setPaused(true)],
    ['paused registry', 'LISTINGS_PAUSED', 'Paused()', registry.setPaused(true)],
    ['delisted token', 'UNSUPPORTED_COLLATERAL', 'InvalidCollateral()', setConfig({ allowed: false })],
    ['raised minAmount', 'COLLATERAL_BELOW_MINIMUM', 'InvalidCollateral()', setConfig({ minAmount: ONE_TOKEN + 1n })],
    [
      'lowered maxDealRaw',
      'COLLATERAL_ABOVE_MAXIMUM',
      'InvalidCollateral()',
      setConfig({ maxDealRaw: ONE_TOKEN - 1n }),
    ],
    ['lowered maxOpenRaw', 'ASSET_OPEN_CAP', 'ExposureCap()', setConfig({ maxOpenRaw: ONE_TOKEN - 1n })],
    ['removed term', 'TERM_NOT_ALLOWED', 'InvalidTerms()', registry.setTerms([3 * WEEK])],
    ['removed router', 'ROUTER_NOT_ADMITTED', 'NotAuthorized()', registry.setRouter(rolloverRouter, false)],
    ['removed filler', 'FILLER_NOT_ADMITTED', 'Refused(11)', factory.setFiller(rolloverRouter, false)],
    ['zero fillRouter', 'FILLS_CLOSED', 'Refused(1)', factory.setFillRouter(zeroAddress)],
    ['zero quoteSigner', 'FILLS_CLOSED', 'Refused(1)', factory.setQuoteSigner(zeroAddress)],
    ['paused collateral', 'COLLATERAL_PAUSED', 'EnforcedPause()', standIn.Token(token).setPaused(true)],
  ]
  return rows.map(([cause, code, revertReason, call]) => ({ cause, code, revertReason, call }))
}

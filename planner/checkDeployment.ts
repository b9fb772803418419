import { parseAbi } from 'viem'
import { TallystickError } from '../schemas/errors.ts'
import type { Generation, NetworkFacts } from '../schemas/network.ts'
import type { Address } from '../schemas/primitives.ts'
import type { Asking } from './ask.ts'
import { contract, orNull, read, readEach, type TypedCall } from './contract.ts'
import { identityChecks, registryAt } from './gage/market.ts'

const viewsAt = contract(
  parseAbi([
    'function CORE() view returns (address)',
    'function VAULT() view returns (address)',
    'function paused() view returns (bool)',
    'function decimals() view returns (uint8)',
  ]),
)

/** What is wrong with one set of contracts, as the chain has it at this block. */
export function* generationFaults(generation: Generation, block: number): Asking<string[]> {
  const { core, registry, factory, rolloverRouter, loopRouter, cashoutRouter, privateRouter, retired } = generation
  const ask = (address: Address | undefined, name: 'CORE' | 'VAULT' | 'paused'): TypedCall<unknown> | undefined =>
    address && orNull<unknown>(viewsAt(address)[name]())
  try {
    yield* read(block, identityChecks(generation))
    const cores = yield* read(block, {
      factory: ask(factory, 'CORE'),
      rolloverRouter: ask(rolloverRouter, 'CORE'),
      loopRouter: ask(loopRouter, 'CORE'),
      privateRouter: ask(privateRouter, 'CORE'),
      cashoutRouter: ask(cashoutRouter, 'VAULT'),
    })
    const strangers = Object.entries(cores).filter(([, served]) => served !== undefined && served !== core)
    // A retired set is paused on purpose.
    const pauses = retired
      ? {}
      : yield* read(block, {
          registry: registryAt(registry).newDealsPaused(),
          rolloverRouter: ask(rolloverRouter, 'paused'),
          loopRouter: ask(loopRouter, 'paused'),
        })
    return [
      ...strangers.map(([name]) => `its ${name} does not serve this core`),
      ...Object.entries(pauses).flatMap(([name, isPaused]) => (isPaused ? `its ${name} is paused` : [])),
    ]
  } catch (error) {
    if (!(error instanceof TallystickError)) throw error
    if (error.code === 'ASSET_CHANGED') return ['its core has another asset, registry or rewards contract']
    if (error.code === 'READ_FAILED') return [`${error.details?.contract} is not the contract that it should be`]
    throw error
  }
}

/** The symbols of the tokens that do not have the decimals on which all their amounts depend. */
export function* misdescribedTokens({ tokens }: NetworkFacts, block: number): Asking<string[]> {
  const rows = yield* readEach(
    block,
    tokens.map(({ address }) => ({ decimals: orNull(viewsAt(address).decimals()) })),
  )
  return tokens.filter(({ decimals }, index) => rows[index]?.decimals !== decimals).map(({ symbol }) => symbol)
}

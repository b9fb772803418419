import type { Gap } from '../../../schemas/gage.ts'
import type { Asking } from '../../ask.ts'
import { attempt, succeeded } from '../../attempt.ts'
import { orNull, readEach } from '../../contract.ts'
import type { Context } from '../../operation.ts'
import { listVaults } from './stakes.ts'
import { cleanName, plainName, unique } from './vaultName.ts'
import { factoryAt, type Vault } from './vaults.ts'

/** How to show a vault's name, given those of all vaults on the chain. A name is never worth failing for. */
export function* readNames(context: Context): Asking<(vault: Vault) => string> {
  const names = yield* attempt(listNames(context))
  const ownName = unique(succeeded(names) ? names : [])
  return ({ name }) => ownName(name) ?? plainName()
}

function* listNames(context: Context): Asking<(string | undefined)[]> {
  const gaps: Gap[] = []
  const rows = yield* readEach(
    context.head.number,
    (yield* listVaults(context, gaps)).map(({ address, generation: { factory } }) => ({
      name: factory && orNull(factoryAt(factory).nameOf(address)),
    })),
  )
  return gaps.length ? [] : rows.map(({ name }) => cleanName(name ?? ''))
}

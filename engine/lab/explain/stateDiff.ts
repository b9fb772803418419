import type { AccountDiff } from '../../../schemas/lab.ts'
import type { Hex } from '../../../schemas/primitives.ts'
import { toHex, wordToHex } from '../../evm/bytes.ts'
import { EMPTY_CODE_HASH } from '../../evm/source.ts'
import type { StateSource } from '../../evm/types.ts'
import type { Executed } from '../executeBlock.ts'

export const ascending = <Value extends bigint | string>(a: Value, b: Value): number => (a < b ? -1 : a > b ? 1 : 0)

/** An account that does not exist reads as an empty one. */
export async function readAccount(
  state: StateSource,
  address: Hex,
): Promise<{ balance: bigint; nonce: bigint; code: Hex }> {
  const { balance = 0n, nonce = 0n, codeHash = EMPTY_CODE_HASH } = (await state.account(address)) ?? {}
  return { balance, nonce, code: toHex(await state.code(address, codeHash)) }
}

/** What is different after the run, by address and slot. A value that was written back is no change. */
export async function stateDiffOf({ state, start }: Executed): Promise<AccountDiff[]> {
  const [past, present] = [state.view(start), state.view()]
  const diffs: AccountDiff[] = []
  for (const [address, keys] of [...state.writesSince(start)].sort(([a], [b]) => ascending(a, b))) {
    const [was, is] = [await readAccount(past, address), await readAccount(present, address)]
    const storage: AccountDiff['storage'] = []
    for (const key of [...keys].sort(ascending)) {
      const [before, after] = [await past.slot(address, key), await present.slot(address, key)]
      if (before !== after) storage.push({ slot: wordToHex(key), before: wordToHex(before), after: wordToHex(after) })
    }
    const changes = {
      ...(was.balance !== is.balance && { balance: { before: `${was.balance}`, after: `${is.balance}` } }),
      ...(was.nonce !== is.nonce && { nonce: { before: `${was.nonce}`, after: `${is.nonce}` } }),
      ...(was.code !== is.code && { code: { before: was.code, after: is.code } }),
      ...(storage.length > 0 && { storage }),
    }
    if (Object.keys(changes).length > 0) diffs.push({ address, ...changes })
  }
  return diffs
}

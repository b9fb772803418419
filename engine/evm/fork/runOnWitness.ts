import { TallystickError } from '../../../schemas/errors.ts'
import type { Hex } from '../../../schemas/primitives.ts'
import type { Witness } from '../../../schemas/witness.ts'
import { createMachine } from '../machine.ts'
import type { Hardfork, Machine, MachineOptions, StateSource } from '../types.ts'
import { parseHex, toQuantity } from './wire.ts'

export type WitnessOptions = {
  witness: Witness
  code: (codeHash: Hex) => Hex | undefined
  chainId: number
  hardfork: Hardfork
  watch?: MachineOptions['watch']
}

export class WitnessIncompleteError extends TallystickError {
  override readonly name = 'WitnessIncompleteError'

  constructor(missing: string) {
    super('WITNESS_INCOMPLETE', `The run read ${missing}, which its record lacks.`, {
      next: 'The record was changed, or it belongs to another run.',
      details: { missing },
    })
  }
}

/** Runs again what `runOnFork` ran, on the state that it recorded and nothing else. */
export async function runOnWitness<T>(
  { witness, code, chainId, hardfork, watch }: WitnessOptions,
  run: (machine: Machine) => Promise<T>,
): Promise<T> {
  let gap: WitnessIncompleteError | undefined
  const lacks = (missing: string): never => {
    gap ??= new WitnessIncompleteError(missing)
    throw gap
  }
  const source: StateSource = {
    account(address) {
      const account = witness.accounts[address]
      if (account === null) return undefined
      const { nonce, balance, codeHash } = account ?? lacks(`the account ${address}`)
      return { nonce: BigInt(nonce), balance: BigInt(balance), codeHash }
    },
    code: (address, codeHash) => parseHex(code(codeHash)) ?? lacks(`the code ${codeHash} of ${address}`),
    slot: (address, key) =>
      BigInt(witness.slots[address]?.[toQuantity(key)] ?? lacks(`slot ${toQuantity(key)} of ${address}`)),
    blockHash: (number) => witness.blockHashes[`${number}`] ?? lacks(`the hash of block ${number}`),
  }
  const result = await run(createMachine({ chainId, hardfork, source, watch })).catch((error) => {
    throw gap ?? error
  })
  // A run that caught the error and went on has still left the record.
  if (gap) throw gap
  return result
}

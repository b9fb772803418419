import type { Hex } from '../../schemas/primitives.ts'
import type { BlockContext, Machine, StateSource } from '../evm/types.ts'
import type { Chain } from './chain.ts'
import { address, bytes, invalid, object, optional, refuseOthers, uint64, uint256 } from './params.ts'

type AccountOverride = {
  address: Hex
  fields: Parameters<Machine['setAccount']>[1]
  slots: [key: bigint, value: bigint][]
  replacesStorage: boolean
}

export function stateOverrides(value: unknown, field: string): AccountOverride[] {
  return Object.entries(object(value, field)).map(([key, override]) => {
    const path = `${field}.${key.slice(0, 42)}`
    const { nonce, balance, code, state, stateDiff, ...others } = object(override, path)
    refuseOthers(others, path)
    if (state && stateDiff) throw invalid(path, 'give state or stateDiff, not both')
    const slotsPath = `${path}.${state ? 'state' : 'stateDiff'}`
    return {
      address: address(key, path),
      fields: {
        nonce: optional(uint64, nonce, `${path}.nonce`),
        balance: optional(uint256, balance, `${path}.balance`),
        code: optional(bytes, code, `${path}.code`),
      },
      slots: Object.entries(object(state ?? stateDiff ?? {}, slotsPath)).map(([slot, word]) => [
        uint256(slot, slotsPath),
        uint256(word, slotsPath),
      ]),
      replacesStorage: Boolean(state),
    }
  })
}

/** A machine to make calls on, over the state with the overrides laid on top. */
export async function overridden(chain: Chain, state: StateSource, overrides: AccountOverride[] = []) {
  if (state === chain.machine.state && overrides.length === 0) return chain.machine
  const replaced = new Set(overrides.filter((override) => override.replacesStorage).map(({ address }) => address))
  const machine = chain.machineOver({
    ...state,
    slot: (address, key) => (replaced.has(address) ? 0n : state.slot(address, key)),
  })
  for (const { address, fields, slots } of overrides) {
    await machine.setAccount(address, fields)
    for (const [key, value] of slots) await machine.setSlot(address, key, value)
  }
  return machine
}

export function withBlockOverrides(context: BlockContext, value: unknown): BlockContext {
  const field = 'blockOverrides'
  const { number, time, gasLimit, baseFeePerGas, feeRecipient, prevRandao, ...others } = object(value, field)
  refuseOthers(others, field)
  return {
    ...context,
    number: optional(uint64, number, `${field}.number`) ?? context.number,
    timestamp: optional(uint64, time, `${field}.time`) ?? context.timestamp,
    gasLimit: optional(uint64, gasLimit, `${field}.gasLimit`) ?? context.gasLimit,
    baseFee: optional(uint256, baseFeePerGas, `${field}.baseFeePerGas`) ?? context.baseFee,
    coinbase: optional(address, feeRecipient, `${field}.feeRecipient`) ?? context.coinbase,
    prevRandao: optional(uint256, prevRandao, `${field}.prevRandao`) ?? context.prevRandao,
    isPrevRandaoOverridden: prevRandao != null || context.isPrevRandaoOverridden,
  }
}

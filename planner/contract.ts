import {
  type Abi,
  type AbiEvent,
  type AbiFunction,
  type AbiStateMutability,
  type ContractFunctionArgs,
  type ContractFunctionName,
  type ContractFunctionReturnType,
  type DecodeEventLogReturnType,
  decodeAbiParameters,
  encodeAbiParameters,
  parseEventLogs,
  type RpcLog,
  toFunctionSelector,
} from 'viem'
import type { Address, Hex } from '../schemas/primitives.ts'
import type { Call, Log } from '../schemas/questions.ts'
import { type Asking, ask } from './ask.ts'
import { refusal } from './refusals.ts'

/** A call that knows how to read its own answer. `null` is a revert. */
export type TypedCall<Result> = Call & { decode(output: Hex | null): Result }

type Functions<A extends Abi> = {
  [Name in ContractFunctionName<A>]: (
    ...args: ContractFunctionArgs<A, AbiStateMutability, Name> & readonly unknown[]
  ) => TypedCall<ContractFunctionReturnType<A, AbiStateMutability, Name>>
}

/** `contract(abi)(address).balanceOf(wallet)` is that call as data. */
export function contract<const A extends Abi>(abi: A): (address: Address) => Functions<A> {
  const functions = new Map(
    abi.flatMap((item) => (item.type === 'function' ? [[item.name, callsOf(item)] as const] : [])),
  )
  // Only the function that is asked for is bound: a wallet's every loan can have a contract of its own.
  return (to) => new Proxy({} as Functions<A>, { get: (_, name: string) => functions.get(name)?.bind(undefined, to) })
}

function callsOf(item: AbiFunction): (to: Address, ...args: unknown[]) => TypedCall<unknown> {
  let selector: Hex | undefined
  // In a long list, most answers to one function are alike: the same holder, no instruction, nothing to claim.
  let last: { output: Hex; values: readonly unknown[] } | undefined
  function valuesIn(output: Hex): readonly unknown[] {
    if (last?.output !== output)
      last = { output, values: decodeAbiParameters(item.outputs, Buffer.from(output.slice(2), 'hex')) }
    return last.values
  }
  return (to, ...args) => {
    selector ??= toFunctionSelector(item)
    return {
      to,
      data: `${selector}${encodeAbiParameters(item.inputs, args).slice(2)}`,
      decode(output) {
        try {
          const values = valuesIn(output ?? '0x')
          return values.length === 1 ? values[0] : values
        } catch {
          throw refusal('READ_FAILED', { contract: to, function: item.name })
        }
      },
    }
  }
}

/** The same call, for which a revert is an answer, and so is the nonsense that a missing or wrong contract returns. */
export const orNull = <Result>(call: TypedCall<Result>): TypedCall<Result | null> => ({
  ...call,
  decode(output) {
    try {
      return output === null ? null : call.decode(output)
    } catch {
      return null
    }
  },
})

export const untyped = ({ to, data, value }: Call): Call => (value ? { to, data, value } : { to, data })

/** A call may be left out, for a contract that this network does not have. */
type Batch = Record<string, TypedCall<unknown> | undefined>
type Decoded<C> = C extends TypedCall<infer Result> ? Result : undefined
export type Results<B extends Batch> = { [Name in keyof B]: Decoded<B[Name]> }

/** Reads many batches as one question, all at one block. A call that they have in common is made and decoded once. */
export function* readEach<B extends Batch>(block: number, batches: readonly B[]): Asking<Results<B>[]> {
  const cells = new Map<string, { call: TypedCall<unknown>; value: unknown }>()
  function cellOf(name: string, call: TypedCall<unknown>): { value: unknown } {
    const key = name + call.to + call.data
    const cell = cells.get(key) ?? { call, value: undefined }
    cells.set(key, cell)
    return cell
  }
  const rows = batches.map((batch) =>
    Object.entries(batch).map(([name, call]) => [name, call && cellOf(name, call)] as const),
  )
  const unique = [...cells.values()]
  const outputs = unique.length ? yield* ask('read', { block, calls: unique.map(({ call }) => untyped(call)) }) : []
  for (const [index, cell] of unique.entries()) cell.value = cell.call.decode(outputs[index] ?? null)
  return rows.map((row) => Object.fromEntries(row.map(([name, cell]) => [name, cell?.value])) as Results<B>)
}

export function* read<B extends Batch>(block: number, batch: B): Asking<Results<B>> {
  const [results] = yield* readEach(block, [batch])
  return results as Results<B>
}

type EventArgs<Event extends AbiEvent> = DecodeEventLogReturnType<[Event]>['args']

/** The arguments of each such event. Any contract can log anything, so only this emitter's logs count. */
export function eventsIn<const Event extends AbiEvent>(
  logs: Log[],
  emitter: Address,
  event: Event,
): EventArgs<Event>[] {
  const own = logs.filter(({ address }) => address === emitter.toLowerCase())
  return parseEventLogs({ abi: [event as AbiEvent], logs: own as RpcLog[] }).map(({ args }) => args as EventArgs<Event>)
}

import {
  type Abi,
  decodeAbiParameters,
  decodeErrorResult,
  decodeEventLog,
  decodeFunctionData,
  erc20Abi,
  erc721Abi,
  erc1155Abi,
  erc4626Abi,
  multicall3Abi,
  parseAbi,
  toEventSelector,
  toFunctionSelector,
} from 'viem'
import * as gageAbis from '../../../planner/gage/abi.ts'
import * as swapAbis from '../../../planner/gage/swaps/abi.ts'
import { eip3009Abi, tokenAbi } from '../../../planner/tokenAbi.ts'
import type { Call, Decoded, StudyInput } from '../../../schemas/lab.ts'
import type { Hex } from '../../../schemas/primitives.ts'
import { toHex } from '../../evm/bytes.ts'
import { fromLibraryLog } from '../../evm/libraryValues.ts'
import { LabInputError } from '../inputError.ts'
import type { Frame } from './observer.ts'

const LONGEST_TEXT = 256

type Index = Map<Hex, Abi[number][]>
type Plain = Decoded['args'][number]

/** Items by the selector or first topic that they answer to. An ERC-20 and an ERC-721 `Transfer` share theirs. */
function indexOf(abi: Abi): Index {
  const index: Index = new Map()
  for (const item of abi) {
    if (item.type !== 'function' && item.type !== 'event' && item.type !== 'error') continue
    const asFunction = { ...item, type: 'function', outputs: [], stateMutability: 'view' } as const
    const key = item.type === 'event' ? toEventSelector(item) : toFunctionSelector(asFunction)
    index.set(key, [...(index.get(key) ?? []), item])
  }
  return index
}

const standardAbis: Abi[] = [erc20Abi, erc721Abi, erc1155Abi, erc4626Abi, multicall3Abi]
const builtInErrors = parseAbi(['error Error(string)', 'error Panic(uint256)'])
const ourAbis: Abi[] = [...Object.values(gageAbis), ...Object.values(swapAbis), tokenAbi, eip3009Abi]
const known = indexOf([builtInErrors, ...standardAbis, ...ourAbis].flat())

function parseCallersAbi(items: NonNullable<StudyInput['abi']>): Index {
  try {
    const signatures = items.filter((item) => typeof item === 'string')
    const objects: object[] = items.filter((item) => typeof item !== 'string')
    return indexOf([...(signatures.length > 0 ? parseAbi(signatures) : []), ...(objects as Abi)])
  } catch {
    const next = 'Give signatures such as "function f(uint256)", or the items of a JSON ABI.'
    throw new LabInputError('invalid_abi', 'abi', 'has an item that cannot be read', next)
  }
}

/** Numbers become decimal text. A contract's own text is cut to a short line of ASCII, with `...` where it was cut. */
function plain(value: unknown): Plain {
  if (typeof value === 'boolean') return value
  if (Array.isArray(value)) return value.map(plain)
  if (typeof value === 'object' && value !== null) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]))
  }
  const text = String(value).replace(/^0x[0-9a-fA-F]{40}$/, (address) => address.toLowerCase())
  return text.slice(0, LONGEST_TEXT).replace(/[^ -~]/g, '?') + (text.length > LONGEST_TEXT ? '...' : '')
}

const named = (name: unknown, args: unknown = []): Decoded => ({
  name: String(name),
  args: Object.values(Object(args)).map(plain),
})

const outputsOf = ([item]: Abi, output: Hex): readonly unknown[] | undefined =>
  item?.type === 'function' && item.outputs.length > 0 ? decodeAbiParameters(item.outputs, output) : undefined

/** Checks the caller's ABI at once, and gives what decodes frames by it and then by the known ones. */
export function callDescriber(abi: StudyInput['abi'] = []): (frames: Frame[]) => Call[] {
  const given = parseCallersAbi(abi)

  function decode<Result>(key: Hex | undefined, read: (abi: Abi) => Result): Result | undefined {
    for (const item of [given, known].flatMap((index) => (key && index.get(key)) ?? [])) {
      try {
        return read([item])
      } catch {
        // The same selector may have another layout in the next item.
      }
    }
    return undefined
  }

  const selectorOf = (data: Hex): Hex => data.slice(0, 10) as Hex

  function describeEvents({ logs }: Frame): Call['events'] {
    return logs.map(fromLibraryLog).map((log) => {
      const event = decode(log.topics[0], (abi) => {
        const { eventName, args } = decodeEventLog({ abi, data: log.data, topics: log.topics as [Hex, ...Hex[]] })
        // Decoding lists the indexed arguments first, so the ABI gives back their order.
        const inputs = abi.flatMap((item) => ('inputs' in item ? (item.inputs ?? []) : []))
        return named(
          eventName,
          inputs.map(({ name }, index) => Object(args)[Array.isArray(args) ? index : `${name}`]),
        )
      })
      return { ...log, ...(event && { event }) }
    })
  }

  function describe(frame: Frame): Call {
    const { transaction, depth, type, from, to, value, gasUsed, error } = frame
    const [input, output] = [toHex(frame.input), toHex(frame.output)]
    const selector = type.startsWith('CREATE') ? undefined : selectorOf(input)
    const called = decode(selector, (abi) => decodeFunctionData({ abi, data: input }))
    const returned = error ? undefined : decode(selector, (abi) => outputsOf(abi, output))
    const reason = error && decode(selectorOf(output), (abi) => decodeErrorResult({ abi, data: output }))
    return {
      transaction,
      depth,
      type,
      from,
      ...(to && { to }),
      value: `${value}`,
      gasUsed: `${gasUsed}`,
      input,
      output,
      ...(error && { error }),
      ...(called && { function: named(called.functionName, called.args) }),
      ...(returned && { returned: returned.map(plain) }),
      ...(reason && { revertReason: named(reason.errorName, reason.args) }),
      ...(frame.logs.length > 0 && { events: describeEvents(frame) }),
    }
  }

  return (frames) => frames.map(describe)
}

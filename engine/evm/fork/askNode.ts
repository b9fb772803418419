import { TallystickError } from '../../../schemas/errors.ts'
import type { Provider, RetryingProvider } from '../../provider.ts'
import { type ErrorFields, findNodeFailure, getErrorText } from '../../rpc/classifyError.ts'

const UNKNOWN_METHOD = /unsupported method|method.{0,40}(not (found|supported|allowed|available)|does not exist)/i

/** Repeats nothing that the node or its client said, since either can quote a URL with a credential in it. */
export class ForkReadError extends TallystickError {
  override readonly name = 'ForkReadError'

  constructor(method: string, fault: unknown) {
    const { code }: ErrorFields = Object(fault)
    const failure = findNodeFailure(fault)
    const isGone = failure === 'state_pruned'
    const rpcCode = typeof code === 'number' ? code : undefined
    super(
      isGone ? 'FORK_STATE_GONE' : 'FORK_READ_FAILED',
      isGone
        ? 'The node no longer has the state of the forked block.'
        : `The node gave no usable answer to ${method}${rpcCode === undefined ? '' : ` (error ${rpcCode})`}.`,
      {
        next: isGone ? 'Fork a newer block, or use an archive node.' : 'Check the node and try again.',
        details: { method, rpcCode, failure },
        retryable: true,
      },
    )
  }
}

/** One request whose reply `decode` checks. Any failure but one of our own becomes a `ForkReadError`. */
export async function askNode<T>(
  provider: Provider,
  method: string,
  params: unknown,
  decode: (reply: unknown) => T,
): Promise<T> {
  try {
    return decode(await provider.request({ method, params }))
  } catch (error) {
    throw error instanceof TallystickError ? error : new ForkReadError(method, error)
  }
}

export function decodeQuantity(reply: unknown): bigint {
  // Some nodes write an empty slot with no digits.
  if (reply === '0x') return 0n
  if (typeof reply !== 'string' || !reply.startsWith('0x') || reply.length > 66) throw new TypeError('No quantity')
  return BigInt(reply)
}

const missingMethods = new WeakMap<Provider, Set<string>>()

/** A request that we can do without. It gives nothing on failure, and a method the node lacks is not asked for twice. */
export async function askIfOffered(provider: Provider, method: string, params: unknown): Promise<unknown> {
  if (missingMethods.get(provider)?.has(method)) return undefined
  try {
    return await (provider as RetryingProvider).request({ method, params }, { retryCount: 0 })
  } catch (error) {
    if (Object(error).code === -32601 || UNKNOWN_METHOD.test(getErrorText(error))) {
      missingMethods.set(provider, new Set(missingMethods.get(provider)).add(method))
    }
    return undefined
  }
}

import type { Hex } from '../../schemas/primitives.ts'
import type { Provider } from '../provider.ts'
import { MAX_TIMER_MS } from '../rpc/deadline.ts'
import { PREDATES_FORK } from './atBlock.ts'
import type { Chain } from './chain.ts'
import { formatReceipt } from './format.ts'
import { blockMethods } from './methods/blocks.ts'
import { callMethods } from './methods/calls.ts'
import { controlMethods } from './methods/controls.ts'
import { feeMethods } from './methods/fees.ts'
import { identityMethods } from './methods/identity.ts'
import { logMethods } from './methods/logs.ts'
import type { Method } from './methods/method.ts'
import { stateMethods } from './methods/state.ts'
import { AwaitedReceipt, transactionMethods } from './methods/transactions.ts'
import { invalid } from './params.ts'
import { RpcCode, RpcError, toRpcError } from './rpcError.ts'
import { finalForViem } from './viemError.ts'

const METHODS = new Map<string, Method>(
  Object.entries({
    ...blockMethods,
    ...callMethods,
    ...controlMethods,
    ...feeMethods,
    ...identityMethods,
    ...logMethods,
    ...stateMethods,
    ...transactionMethods,
  }),
)

// Tools disagree about the prefix of the test methods, so each answers to all three.
for (const [name, method] of [...METHODS]) {
  for (const prefix of ['evm_', 'hardhat_']) {
    const alias = name.replace(/^anvil_/, prefix)
    if (!METHODS.has(alias)) METHODS.set(alias, method)
  }
}

/** Serves a chain over EIP-1193. Requests run one at a time, in the order in which they were made. */
export function serve(chain: Chain): Provider {
  let queue: Promise<unknown> = Promise.resolve()
  const awaited = new Map<(receipt: unknown) => void, Hex>()

  async function answer(name: string, params: unknown): Promise<unknown> {
    const method = METHODS.get(name)
    if (!method) throw new RpcError(RpcCode.unknownMethod, `The method ${String(name).slice(0, 64)} does not exist.`)
    if (!Array.isArray(params)) throw invalid('params', 'expected an array')
    try {
      return (await method(chain, params)) ?? null
    } catch (error) {
      if (error !== PREDATES_FORK) throw error
      return await chain.fork?.ask(name, params)
    } finally {
      for (const [deliver, hash] of awaited) {
        const mined = chain.blocks.transaction(hash)
        if (mined) deliver(formatReceipt(mined))
      }
    }
  }

  const waitFor = ({ hash, timeoutMs }: AwaitedReceipt): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const deliver = (receipt: unknown): void => {
        clearTimeout(timer)
        awaited.delete(deliver)
        resolve(receipt)
      }
      const timer = setTimeout(
        () => {
          awaited.delete(deliver)
          const message = `The transaction is in the pool but was not mined within ${timeoutMs} ms.`
          reject(new RpcError(RpcCode.noReceiptYet, message, { data: hash }))
        },
        Math.min(timeoutMs, MAX_TIMER_MS),
      )
      awaited.set(deliver, hash)
    })

  return {
    request(request) {
      const answered = new Promise((resolve, reject) => {
        const { method, params } = request
        queue = queue
          .then(() => answer(method, params ?? []))
          .then((result) => resolve(result instanceof AwaitedReceipt ? waitFor(result) : result), reject)
      })
      return answered.catch(async (error) => Promise.reject(await finalForViem(toRpcError(error))))
    },
  }
}

import type { z } from 'zod'
import type { NetworkFacts } from '../schemas/network.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { Plan, Step } from '../schemas/plan.ts'
import type { Policy } from '../schemas/policy.ts'
import type { Address } from '../schemas/primitives.ts'
import type { Head, Log } from '../schemas/questions.ts'
import type { Summary } from '../schemas/results.ts'
import type { View } from './admit.ts'
import { type Asking, ask } from './ask.ts'
import { type Books, type Flight, flightsOn } from './books.ts'

/** Raise this whenever the same answers could lead to other questions or events. Replay skips other versions. */
export const PLANNER_VERSION = 3

export type Setting = {
  network: NetworkFacts
  policy: Policy
  wallet: Address
  session?: number
  /** The `seq` of the event that bound the owner's part of `policy`. */
  bound?: number
}

/** `head` is the block to read at, and its timestamp is the time by which deadlines are judged. */
export type Context = Setting & { head: Head; flights: Flight[] }

/** The library call, the MCP tool and the scenario step all come from one of these. */
export type Described<Action extends string, Input extends z.ZodObject> = {
  action: Action
  /** Its name as an MCP tool. */
  tool: string
  /** `owner` is never served to an agent, and signs only through `engine.owner`. */
  toolset: 'gage' | 'lab' | 'pay' | 'ledger' | 'sandbox' | 'owner'
  title: string
  description: string
  input: Input
  /** Left out, it is offered on every network. */
  isOffered?(network: NetworkFacts): boolean
}

export type ReadOperation<
  Action extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Result extends z.ZodObject = z.ZodObject,
> = Described<Action, Input> & {
  kind: 'read'
  result: Result
  needsWallet?: true
  /** It needs neither the chain nor a service. */
  offline?: true
  /** It moves no money, but changes something at a service. */
  acts?: true
  plan(input: z.output<Input>, setting: Setting, ledger: View): Asking<z.output<Result>>
}

export type TransactionOperation<
  Action extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Request = JsonObject,
  Figures = JsonObject,
> = Described<Action, Input> & {
  kind: 'transaction'
  /** A way out of a position. It goes first, and nothing that we add may block it. */
  exit?: true
  /** An exit operation that is held to `gas.perAction` instead of `gas.perExit`. */
  isGasCapped?: true
  /** Puts the input in its one exact form, so that two spellings of a request are the same request. */
  resolve(input: z.output<Input>, network: NetworkFacts): Request
  /** `agreed` is the view that a person said yes to, for a plan that can keep to its floor. */
  plan(request: Request, context: Context, agreed?: JsonObject): Asking<Plan<Figures>>
  /** The view's figures that may change after a preview, and only one way. Left out, the summary may not change. */
  drifts?: { atMost?: (keyof Figures & string)[]; atLeast?: (keyof Figures & string)[] }
  /** Builds the quoted step again, on terms no worse than the view's. */
  rebuild?(view: Figures, context: Context): Asking<Step>
  /** Reads what the final step achieved from its logs. */
  conclude?(view: Figures, logs: Log[], wallet: Address): JsonObject
  describe(view: Figures): { summary: Summary; notes: string[] }
}

/** Never a block from before our own last transaction, which a lagging node might offer. */
export function* atHead(setting: Setting, books: Books): Asking<Context> {
  const { chainId } = setting.network
  const head = yield* ask('head', { after: books.chains[chainId]?.lastMined })
  return { ...setting, head, flights: flightsOn(books, chainId) }
}

/** A read of the chain at its newest block. */
export const defineRead = <const Action extends string, Input extends z.ZodObject, Result extends z.ZodObject>(
  operation: Omit<ReadOperation<Action, Input, Result>, 'kind' | 'plan'> & {
    plan(input: z.output<Input>, context: Context): Asking<z.output<Result>>
  },
): ReadOperation<Action, Input, Result> => ({
  ...operation,
  kind: 'read',
  *plan(input, setting, { books }) {
    return yield* operation.plan(input, yield* atHead(setting, books))
  },
})

export const defineTransaction = <const Action extends string, Input extends z.ZodObject, Request, Figures>(
  operation: Omit<TransactionOperation<Action, Input, Request, Figures>, 'kind'>,
): TransactionOperation<Action, Input, Request, Figures> => ({ kind: 'transaction', ...operation })

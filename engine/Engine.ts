import { z } from 'zod'
import type { Tip } from '../ledger/chain.ts'
import type { Store } from '../ledger/store.ts'
import { aFunction, having } from '../schemas/code.ts'
import type { NetworkFacts } from '../schemas/network.ts'
import { PayInput, type PayResult, type SpendingReport } from '../schemas/pay.ts'
import { Agreed } from '../schemas/plan.ts'
import type { Policy } from '../schemas/policy.ts'
import { type Address, RequestId } from '../schemas/primitives.ts'
import type { TransactionResult } from '../schemas/results.ts'
import type { Caller } from './answers/answerer.ts'
import type { Exchange, Seller } from './answers/purchase.ts'
import type { Intent, PreviewIntent, PreviewOf, ReadIntent, ResultOf } from './intents.ts'
import type { Switches } from './owner.ts'

export type CallOptions = {
  /** After this long, a run signs nothing more and answers with what is pending. */
  timeoutMs?: number
  /** Aborting does the same at once. What is already signed is not undone. */
  signal?: AbortSignal
  /** Asked about an action above the policy's `approvalAbove`. Without it, the owner answers through `engine.owner`. */
  approve?: Caller['approve']
  /** The figures of a preview. A run that would do worse is refused with `TERMS_CHANGED`. */
  agreed?: Agreed
}

/** An option that we do not know, such as `dryRun`, must never turn into a real send. */
export const CallOptions = z.strictObject({
  timeoutMs: z.number().or(z.literal(Infinity)).optional(),
  signal: having<AbortSignal>('addEventListener', 'an AbortSignal').optional(),
  approve: aFunction<Caller['approve']>().optional(),
  agreed: Agreed.optional(),
})

/** A request that is resumed keeps the terms that it was started with. */
export const ResumeOptions = CallOptions.omit({ agreed: true })

export const BuyConditions = PayInput.pick({ maxAmount: true, payTo: true }).extend({ requestId: RequestId.optional() })

export const BuyOptions = z.strictObject({
  ...CallOptions.shape,
  ...BuyConditions.shape,
  onAuthorized: aFunction<Caller['onAuthorized']>().optional(),
  unpaid: z.custom<Exchange<unknown>>().optional(),
})

export type BuyOptions<Reply> = CallOptions &
  z.input<typeof BuyConditions> &
  Pick<Caller, 'onAuthorized'> & {
    /** The challenge that the caller has just been given. */
    unpaid?: Exchange<Reply>
  }

/** `reply` is the seller's last, if this call got one. */
export type Bought<Reply> = { result: Omit<PayResult, 'response'>; reply?: Reply }

/** `read`, `preview` or `run`, for an intent that comes from outside and has no type yet. */
export type AnyCall = (intent: unknown, options?: CallOptions) => Promise<Record<string, unknown>>

export type Engine = {
  readonly network: NetworkFacts
  /** The policy in force at its last call. */
  readonly policy: Policy
  readonly wallet: Address | undefined
  /** For `verify` and `replay`. */
  readonly ledger: Store
  /** The ledger's last event. Kept elsewhere, its hash shows whether the ledger was later cut short. */
  head(): Promise<Tip>
  read<I extends ReadIntent>(intent: I, options?: CallOptions): Promise<ResultOf<I['action']>>
  preview<I extends PreviewIntent>(intent: I, options?: CallOptions): Promise<PreviewOf<I['action']>>
  /** Throws a `TallystickError` if it is refused. Once this call has signed anything, it returns instead. */
  run<I extends Intent>(intent: I, options?: CallOptions): Promise<ResultOf<I['action']>>
  /** The `pay` intent, for a caller that brings its own way of reaching the seller. */
  buy<Reply>(seller: Seller<Reply>, options?: BuyOptions<Reply>): Promise<Bought<Reply>>
  /** The `spending` report, for a caller of `buy` that wants it after every payment. It has no input to check. */
  spending(): Promise<SpendingReport>
  /** Looks up what is signed and has no outcome yet, as opening does. It signs nothing. */
  recover(): Promise<void>
  /** The owner's controls. Keep them out of the agent's reach. */
  readonly owner: OwnerControls
  /** Waits for calls in progress, then closes the ledger. */
  close(): Promise<void>
}

export type OwnerControls = Switches &
  /** The engine's own, which also take `withdraw` and `cancel_transaction`. */
  Pick<Engine, 'run' | 'preview'> & {
    /** Takes up an unfinished transaction intent by its id alone, and reprices what is stuck. */
    resume(id: string, options?: Omit<CallOptions, 'agreed'>): Promise<TransactionResult>
  }

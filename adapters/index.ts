import type * as Chain from '../engine/chain/createChain.ts'
import type * as World from '../fixtures/createSandbox.ts'
import type * as Audit from './audit.ts'
import type * as Engines from './createEngine.ts'
import { SpendingWallet } from './sdk/SpendingWallet.ts'
import type { SpendingPolicyConfig } from './sdk/types.ts'

export type { CallOptions, Engine, OwnerControls } from '../engine/Engine.ts'
export type { Judgement, PolicyReport } from '../engine/history/judge.ts'
export type { Intent, PreviewIntent, PreviewOf, ReadIntent, ResultOf, SigningIntent } from '../engine/intents.ts'
export type { Clock, Ports } from '../engine/ports.ts'
export type { Provider } from '../engine/provider.ts'
export type { ReplayReport } from '../engine/replay.ts'
export type { SandboxOptions } from '../fixtures/createSandbox.ts'
export type { ImportReport } from '../ledger/importStore.ts'
export type { LedgerSource } from '../ledger/openStore.ts'
export type { Verdict } from '../ledger/verify.ts'
export { type ErrorReport, TallystickError } from '../schemas/errors.ts'
export type { IntentSummary } from '../schemas/history.ts'
export type { Network } from '../schemas/network.ts'
export type { PayPreview, PayResult } from '../schemas/pay.ts'
export type { PolicyInput as Policy } from '../schemas/policy.ts'
export type { ApprovalRequest } from '../schemas/questions.ts'
export type { TransactionPreview, TransactionResult } from '../schemas/results.ts'
export type { EngineOptions } from './createEngine.ts'
export {
  CircuitBreakerTrippedError,
  DuplicatePaymentError,
  EndpointNotAllowedError,
  MCPGatewayError,
  type PaymentOutcome,
  PaymentSigningError,
  SpendingLimitExceededError,
  SpendingPolicyError,
  VaultError,
  type Violation,
} from './sdk/errors.ts'
export { MCPGateway } from './sdk/MCPGateway.ts'
export type * from './sdk/types.ts'
export { SpendingWallet }

export type Sandbox = World.Sandbox & {
  /** A `SpendingWallet` with the sandbox's key, ledger and `fetch`. */
  spendingWallet(policy?: SpendingPolicyConfig, lowThreshold?: number): Promise<SpendingWallet>
}

// Each part loads on first use, so a program that wants only a chain does not pay for an engine.

/** The in-process chain, as an EIP-1193 provider. */
export const createChain: typeof Chain.createChain = async (options) =>
  (await import('../engine/chain/createChain.ts')).createChain(options)

/** A whole offline world, with an engine in it. */
export async function createSandbox(options?: World.SandboxOptions): Promise<Sandbox> {
  const sandbox = await (await import('../fixtures/createSandbox.ts')).createSandbox(options)
  return { ...sandbox, spendingWallet: (...settings) => SpendingWallet.inSandbox(sandbox, ...settings) }
}

/** An engine on any network. */
export const createEngine: typeof Engines.createEngine = async (options) =>
  (await import('./createEngine.ts')).createEngine(options)

/** Checks a ledger's hash chain. */
export const verify: typeof Audit.verify = async (ledger) => (await import('./audit.ts')).verify(ledger)

/** Derives a ledger's every plan, rehearsal and decision again. */
export const replay: typeof Audit.replay = async (ledger, options) =>
  (await import('./audit.ts')).replay(ledger, options)

/** Copies a ledger into another store, with the same head. */
export const importLedger: typeof Audit.importLedger = async (from, into, options) =>
  (await import('./audit.ts')).importLedger(from, into, options)

import { findOperation, signs } from '../../engine/catalogue.ts'
import type { AnyCall, Engine } from '../../engine/Engine.ts'
import { type Mode, parseIntent } from '../../engine/intents.ts'
import { createMutex } from '../../ledger/mutex.ts'
import { type ErrorReport, TallystickError } from '../../schemas/errors.ts'

/** A scenario step as it is written. */
export type Step = Record<string, unknown>

export type AgentEngine = Pick<Engine, 'read' | 'preview' | 'run' | 'network' | 'policy' | 'wallet'>

/** `settled` waits for calls that nobody awaited. */
export type Recording = { engine: AgentEngine; settled(): Promise<void> }

/** A dollar sign in front would be taken for a reference. */
const literally = (intent: unknown): Step =>
  JSON.parse(JSON.stringify(intent), (_, value) => (typeof value === 'string' ? value.replace(/^\$/, '$$$$') : value))

/** A read or preview that went well has no effect, but for the calls that a fault counts. */
export const isIdle = ({ action, preview, expect }: Step): boolean => {
  const operation = findOperation(action)
  return !!operation && !expect && (preview === true || (!signs(operation) && !Reflect.get(operation, 'acts')))
}

/** An engine that writes each call, and how it ended, as a step. Calls take turns, as a scenario's do. */
export function recording(engine: Engine, steps: Step[]): Recording {
  const inTurn = createMutex()

  const recorded =
    (mode: Mode) =>
    async (intent: unknown, { timeoutMs }: { timeoutMs?: number } = {}): Promise<never> => {
      const { operation } = parseIntent(intent, mode, false)
      // A payment's headers may hold a token, and nothing in the sandbox reads them.
      const { headers, ...fields } = literally(intent)
      const step: Step = { action: operation.action, ...fields, preview: mode === 'preview' || undefined, timeoutMs }
      return inTurn(async () => {
        steps.push(step)
        try {
          const result = await (engine[mode] as AnyCall)(intent, { timeoutMs })
          const error = result.error as ErrorReport | null
          if (mode === 'run' && signs(operation)) {
            step.expect = { status: result.status, error: error ? { code: error.code } : undefined }
          }
          return result as never
        } catch (error) {
          if (error instanceof TallystickError) step.expect = { refused: error.code }
          throw error
        }
      })
    }

  const { network, policy, wallet } = engine
  return {
    engine: { network, policy, wallet, read: recorded('read'), preview: recorded('preview'), run: recorded('run') },
    settled: () => inTurn(async () => {}),
  }
}

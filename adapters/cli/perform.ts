import { stringify } from 'yaml'
import { type Operation, signs } from '../../engine/catalogue.ts'
import type { AnyCall, Engine } from '../../engine/Engine.ts'
import { parseIntent } from '../../engine/intents.ts'
import { agreedIn } from '../../planner/agreed.ts'
import { explain } from '../../planner/refusals.ts'
import { Key } from '../../schemas/events.ts'
import type { PayResult } from '../../schemas/pay.ts'
import type { TransactionResult } from '../../schemas/results.ts'
import { type ConsentFlags, confirm, show } from './consent.ts'
import { describePreview, describeResult, type Preview } from './describeAction.ts'
import { print } from './terminal.ts'

export type PerformFlags = ConsentFlags & { preview?: boolean }
type Intent = Record<string, unknown>

/** Reads, or else previews, asks, and runs on terms no worse than those shown. It answers whether all went well. */
export async function perform(engine: Engine, intent: Intent, flags: PerformFlags): Promise<boolean> {
  const { operation, requestId } = parseIntent(intent, 'run')
  if (!signs(operation)) {
    const result = await (engine.read as AnyCall)(intent)
    print(result, flags, stringify(result, { aliasDuplicateObjects: false }).trimEnd().split('\n'))
    return true
  }

  // A request that is done gives its result again. Its preview would be that of doing it a second time.
  const isDone = !flags.preview && requestId !== undefined && (await wasDone(engine, requestId))
  const preview = isDone ? undefined : ((await (engine.owner.preview as AnyCall)(intent)) as Preview)
  const shown = preview ? describePreview(preview) : []
  if (preview) {
    const { status, limits } = preview
    if (flags.preview || (status === 'done' && !isWorthRunning(operation, intent))) {
      print(preview, flags, [
        ...shown,
        limits.refusal?.message ?? (status === 'done' ? 'Nothing to sign.' : 'Not signed.'),
      ])
      return limits.allowed
    }
    show(shown, flags)
    // With an id, what it would count against may be this request's own hold, so the run decides.
    if (limits.refusal && requestId === undefined) throw explain(limits.refusal)
    if (status !== 'done') await confirm('Sign it?', flags)
  }

  const agreed = preview ? agreedIn(preview) : { view: {}, maxGasFeeWei: '0' }
  // A yes at the terminal is a person's approval of these very terms. `--yes` is not.
  const approve = preview?.needsApproval && !flags.yes ? () => true : undefined
  const result = (await (engine.owner.run as AnyCall)(intent, { agreed, approve })) as TransactionResult | PayResult
  print(result, flags, describeResult(result, shown))
  return result.status !== 'stopped'
}

const wasDone = async (engine: Engine, requestId: string): Promise<boolean> =>
  (await engine.ledger.latest(Key.done(requestId), (await engine.head()).seq + 1)) !== undefined

/** With nothing to sign. A free request has already reached its seller as the preview, and only a GET may go twice. */
const isWorthRunning = ({ kind, action }: Operation, { method = 'GET', body, tool }: Intent): boolean =>
  kind === 'transaction' || (action === 'pay' && method === 'GET' && body === undefined && tool === undefined)

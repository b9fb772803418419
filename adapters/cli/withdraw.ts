import type { Engine } from '../../engine/Engine.ts'
import { parseIntent } from '../../engine/intents.ts'
import { agreedIn } from '../../planner/agreed.ts'
import { findToken } from '../../planner/tokens.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import type { TransactionPreview, TransactionResult } from '../../schemas/results.ts'
import { confirm, show } from './consent.ts'
import { describePreview, describeResult } from './describeAction.ts'
import { type EngineFlags, withWallet } from './ownerEngine.ts'
import { type PerformFlags, perform } from './perform.ts'
import { print } from './terminal.ts'

type Flags = EngineFlags & PerformFlags & { to: string; token?: string; amount?: string; requestId?: string }

export function withdraw(flags: Flags): Promise<boolean> {
  const { to, amount, requestId, token = amount?.split(' ')[1] } = flags
  if (token === undefined && (amount ?? requestId) !== undefined)
    throw new InvalidInputError('The input', [{ path: ['token'], problem: 'needed with an amount or a request id' }])
  const intent = { action: 'withdraw', to, token: token ?? 'ETH', amount, requestId }
  parseIntent(intent, 'run')
  return withWallet(flags, (engine) =>
    token === undefined ? withdrawAll(engine, flags) : perform(engine, intent, flags),
  )
}

/** One question for all of it. ETH goes last, and only if every token went, since they need it for gas. */
async function withdrawAll(engine: Engine, flags: Flags): Promise<boolean> {
  const { usdg, tokens, note } = await engine.read({ action: 'wallet' })
  const held = [...(usdg === '0' ? [] : [engine.network.gage.usdg]), ...tokens.map(({ token }) => token), 'ETH']
  const intentFor = (token: string) => ({ action: 'withdraw', to: flags.to, token }) as const
  const left: string[] = []
  const isKept = (token: string): boolean => token === 'ETH' && left.length > 0
  /** A token that cannot move must not hold up the others. */
  const leave = (token: string) => (error: unknown) => {
    if (!(error instanceof TallystickError) || ['BAD_RECIPIENT', 'INVALID_INPUT'].includes(error.code)) throw error
    left.push(`${findToken(engine.network, token)?.symbol ?? token} stays: ${error.message} (${error.code})`)
  }

  const previews = new Map<string, TransactionPreview>()
  for (const token of held) {
    const preview = isKept(token) ? undefined : await engine.owner.preview(intentFor(token)).catch(leave(token))
    if (preview && preview.status !== 'done') previews.set(token, preview)
  }
  const leftOver = (): string[] => (left.length ? [...left, 'ETH stays too, for the gas to try again.'] : [])
  const transfers = [...previews.values()].flatMap((preview) => describePreview({ ...preview, notes: [] }))
  // Warnings go next to the question, where they cannot scroll out of sight.
  const warnings = new Set([...previews.values()].flatMap(({ notes }) => notes))
  const shown = [...transfers, '', note, ...leftOver(), ...warnings]
  if (flags.preview || previews.size === 0) {
    print({ previews: [...previews.values()], left }, flags, [...shown, 'Nothing was signed.'])
    return left.length === 0
  }
  show(shown, flags)
  await confirm(`Send all this to ${flags.to}?`, flags)

  const results: TransactionResult[] = []
  for (const [token, preview] of previews) {
    if (isKept(token)) continue
    const send = () => engine.owner.run(intentFor(token), { agreed: agreedIn(preview) }).catch(leave(token))
    const first = await send()
    // That only closed an earlier withdrawal which was cut short. What the wallet holds now has yet to go.
    const result = first?.repeat && !first.error ? await send() : first
    if (result) results.push(result)
    if (result?.error) left.push(`"${result.summary.title}" stopped: ${result.error.message}`)
  }
  print({ results, left }, flags, [...results.flatMap((result) => describeResult(result, shown)), ...leftOver()])
  return left.length === 0
}

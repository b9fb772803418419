import { EIP_INDEX } from '../../../engine/lab/eipIndex.ts'
import { findFork } from '../../../engine/lab/forks.ts'
import type { LabOperation } from '../../../engine/labOperation.ts'
import { TallystickError } from '../../../schemas/errors.ts'
import type { LabForkInput } from '../../../schemas/lab.ts'

// All that is kept of a request is decided here. Only a client's name and version are in its own words.

const MOST_CHARACTERS = { name: 80, version: 40, message: 500 }

export type Client = { name: string; version: string }
export type Diagnostic = { code: string; field?: string; message?: string }
export type ToolCall = { tool: string; durationMs: number; forkId?: string; eips: number[]; error?: Diagnostic }
/** `client` is set if the request names it. `opensSession` is true for `initialize` and `server/discover`. */
export type RequestUsage = { client?: Client; opensSession?: boolean; calls: ToolCall[] }

/** Takes out whatever could be an address of any kind or a key, and what could disguise the text around it. */
const scrub = (text: string, most: number): string =>
  text
    .replace(/[\p{Cc}\p{Cf}\p{Cs}]/gu, '')
    .slice(0, 2 * most)
    .replace(/0x[\da-f]{4,}|[\da-f]{16,}/gi, '[hex]')
    .replace(
      /\b\d{1,3}(?:\.\d{1,3}){3}\b|(?:[\da-f]{0,4}:){2,}[\da-f]{1,4}\b|[\w.+-]+@[a-z][\w-]*\.[a-z.]+/gi,
      '[address]',
    )
    .slice(0, most)
    .trim()

export const describeClient = ({ name, version }: Client): Client => ({
  name: scrub(name, MOST_CHARACTERS.name) || 'unknown',
  version: scrub(version, MOST_CHARACTERS.version) || 'unknown',
})

/** `ending` is the call's result, or what it threw. */
export function describeCall(
  { tool, input }: Pick<LabOperation, 'tool' | 'input'>,
  { fork }: { fork?: LabForkInput },
  ending: object,
  durationMs: number,
): ToolCall {
  const forkId = fork ? (findFork(fork.baseHardfork) ?? 'unsupported') : 'omitted'
  return {
    tool,
    durationMs: Math.round(durationMs),
    forkId: 'fork' in input.shape ? forkId : undefined,
    eips: [...new Set(fork?.eips)].filter((eip) => eip in EIP_INDEX),
    error: diagnose(ending),
  }
}

function diagnose(ending: object): Diagnostic | undefined {
  if ('errorCode' in ending) return { code: 'unexpected', message: 'No block could hold the transaction.' }
  if (!(ending instanceof TallystickError)) return ending instanceof Error ? { code: 'internal' } : undefined
  const { code, message, next, details } = ending
  const field = typeof details?.field === 'string' ? details.field : undefined
  const happened = scrub(message.slice(0, -next.length), MOST_CHARACTERS.message)
  return { code, field, message: happened.replace(/\d{6,}/g, '[number]') }
}

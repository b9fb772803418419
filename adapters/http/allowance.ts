import type { IncomingMessage } from 'node:http'
import { setImmediate } from 'node:timers/promises'
import { HTTP_LIMITS } from './limits.ts'
import { overloaded, tooLarge } from './refusal.ts'

const { bodyBytes, bodyMarks, ownBytes, sharedBytes } = HTTP_LIMITS
/** Roughly what a parsed value takes. Three bytes of `[],` make one, so a body's length says little about its cost. */
const BYTES_PER_MARK = 32
const BYTES_PER_CHUNK = 256
const CHUNKS_BETWEEN_PAUSES = 32
const IS_MARK = Uint8Array.from({ length: 256 }, (_, byte) => Number(',[{'.includes(String.fromCharCode(byte))))

/** Says whether one exchange may now hold this many bytes, in place of what it held before. */
export type Allowance = (bytes: number) => boolean

/** Gives each exchange an allowance out of the memory that all share, until its signal says that it is over. */
export function shareMemory(): (over: AbortSignal) => Allowance {
  let free = sharedBytes
  return (over) => {
    let taken = 0
    over.addEventListener('abort', () => {
      free += taken
    })
    return (bytes) => {
      const more = Math.max(0, bytes - ownBytes) - taken
      if (over.aborted || more > free) return false
      free -= more
      taken += more
      return true
    }
  }
}

/** The body, unparsed, or a refusal as soon as it is known to be too much. */
export async function readBody(
  request: IncomingMessage,
  allows: Allowance,
): Promise<Uint8Array<ArrayBuffer> | Response> {
  const tooLong = (): Response => tooLarge(`The body has more than ${bodyBytes} bytes`)
  if (Number(request.headers['content-length']) > bodyBytes) return tooLong()
  const chunks: Buffer[] = []
  let [bytes, marks] = [0, 0]
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    chunks.push(chunk)
    bytes += chunk.length
    marks += marksIn(chunk)
    if (bytes > bodyBytes) return tooLong()
    if (marks > bodyMarks) return tooLarge('The body has more values than any input may')
    if (!allows(bytes + marks * BYTES_PER_MARK + chunks.length * BYTES_PER_CHUNK)) return overloaded()
  }
  return join(chunks, bytes)
}

/** Its memory is its own, unlike a small Buffer's, so it can be handed to another thread. */
async function join(chunks: Buffer[], bytes: number): Promise<Uint8Array<ArrayBuffer>> {
  const body = new Uint8Array(bytes)
  let filled = 0
  for (const [index, chunk] of chunks.entries()) {
    body.set(chunk, filled)
    filled += chunk.length
    if ((index + 1) % CHUNKS_BETWEEN_PAUSES === 0) await setImmediate()
  }
  return body
}

function marksIn(chunk: Buffer): number {
  let marks = 0
  for (let at = 0; at < chunk.length; at++) marks += IS_MARK[chunk[at] as number] as number
  return marks
}

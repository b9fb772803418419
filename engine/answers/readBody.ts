import { MAX_BODY_BYTES } from '../../schemas/pay.ts'

/** The whole body, or nothing if it is too large. */
export async function readBody({ body }: Response, mostBytes = MAX_BODY_BYTES): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = []
  let bytes = 0
  // Not `getReader`: an owner's own `fetch`, such as node-fetch, may give a Node stream.
  for await (const chunk of body ?? []) {
    bytes += chunk.length
    if (bytes > mostBytes) return undefined
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

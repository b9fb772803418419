import { once } from 'node:events'
import { rename, writeFile } from 'node:fs/promises'
import { InvalidInputError, parse } from '../../schemas/parse.ts'
import { Port } from '../http/settings.ts'
import { serveSandbox } from '../serveSandbox.ts'

export async function sandbox({ port = '0', write }: { port?: string; write: string }): Promise<boolean> {
  const stopping = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')])
  const { network, sellerUrl, close } = await serveSandbox(parse('--port', Port, port))
  try {
    // Scripts wait for this file, so it appears whole.
    const draft = `${write}.${process.pid}`
    await writeFile(draft, `${JSON.stringify(network, null, 2)}\n`)
      .then(() => rename(draft, write))
      .catch(({ code }) =>
        Promise.reject(
          new InvalidInputError('--write', [{ path: [], problem: `${write} cannot be written (${code})` }]),
        ),
      )
    console.log(`The sandbox is at ${network.rpcUrl}, and ${sellerUrl} sells by x402.`)
    console.log(`Next: tallystick init --network ${write}`)
    await stopping
    return true
  } finally {
    await close()
  }
}

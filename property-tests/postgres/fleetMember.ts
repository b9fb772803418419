// One of many processes that share a wallet. Told to go, it runs its intents in turn and reports each as it ends.
import { once } from 'node:events'
import { createEngine } from '../../adapters/index.ts'
import { localAccount } from '../../engine/localAccount.ts'

const { key, intents, ...options } = JSON.parse(`${process.argv[2]}`)
const engine = await createEngine({ ...options, account: localAccount(key) })
process.send?.('ready')
await once(process, 'message')
for (const intent of intents) {
  const outcome = await engine.run(intent, { timeoutMs: 200_000 }).then(
    (result) => Object(result).status,
    ({ code }) => code,
  )
  await new Promise((sent) => process.send?.(outcome, sent))
}
// The engine is left open: an idle connection must not keep a process alive.
process.disconnect()

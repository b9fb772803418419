import { watch } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import { highWaterOf } from '../../ledger/highWater.ts'
import { passOn, type Wallet } from './servedSandbox.ts'
import type { Server } from './server.ts'

/**
 * When to kill a server. Some phases of a run last a millisecond, so a plain random time would hardly ever meet them:
 * a moment is a landmark, and a random time after it.
 */
export type Moment = {
  landmark: 'start' | 'call' | 'append' | 'send' | 'sent' | 'answer'
  /** Which append or send. */
  nth: number
  afterMs: number
}

/** Kills the server at that moment of `act`, or once it is over if the moment never comes. */
export async function killAt(
  { landmark, nth, afterMs }: Moment,
  { server, wallet }: { server: Server; wallet: Wallet },
  act: () => Promise<void>,
): Promise<void> {
  const kill = (): Promise<void> => (afterMs ? delay(afterMs).then(server.kill) : server.kill())
  if (landmark === 'start') void kill()
  await server.ready

  const highWater = highWaterOf(wallet.ledger)
  const lengths = new Set([highWater.read()])
  const watcher = watch(wallet.folder, () => {
    if (landmark === 'append' && lengths.add(highWater.read()).size > nth) void kill()
  })
  let sends = 0
  wallet.relay = async ({ spends, pass }) => {
    if (!spends || !['send', 'sent'].includes(landmark) || ++sends !== nth) return pass()
    const reply = landmark === 'sent' ? await pass() : undefined
    if (!afterMs) return kill().then(() => new Response(null, { status: 502 }))
    void kill()
    return reply ?? pass()
  }

  if (landmark === 'call') void kill()
  await act()
  await kill()
  watcher.close()
  wallet.relay = passOn
}

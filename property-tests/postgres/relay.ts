import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { onTestFinished } from 'vitest'

/** `deliver` hands the message to the server, at any time, and waits for the answer, which the client never gets. */
type Interception = { hangUp(): void; deliver(): Promise<void> }

/** Stands on loopback between a client and the test's server, and breaks their connection as it is told to. */
export async function relayTo(url: string) {
  const { hostname, port } = new URL(url)
  const clients = new Set<Socket>()
  let trap: { text: string; spring(caught: Interception): void } | undefined
  let isDown = false
  let roundTrips = 0

  const relay = createServer({ noDelay: true }, (client) => {
    if (isDown) return void client.destroy()
    const server = connect({ host: hostname, port: Number(port || 5432), noDelay: true })
    let isCaught = false
    let isAnswered = true
    clients.add(client)
    for (const socket of [client, server]) socket.on('error', () => {})
    onTestFinished(() => void server.destroy())
    client.on('close', () => isCaught || server.destroy())
    server.on('close', () => client.destroy())
    server.on('data', (data) => {
      isAnswered = true
      if (!isCaught) client.write(data)
    })
    client.on('data', (data) => {
      if (isCaught) return
      if (isAnswered) roundTrips++
      isAnswered = false
      if (!trap || !data.includes(trap.text)) return void server.write(data)
      isCaught = true
      const deliver = async (): Promise<void> => void (await Promise.all([once(server, 'data'), server.write(data)]))
      trap.spring({ hangUp: () => client.destroy(), deliver })
      trap = undefined
    })
  }).listen(0, '127.0.0.1')
  await once(relay, 'listening')
  onTestFinished(() => void relay.close())

  return {
    url: Object.assign(new URL(url), { host: `127.0.0.1:${(relay.address() as AddressInfo).port}` }).href,
    roundTrips: () => roundTrips,
    /** Holds back the next message with this text in it. */
    intercept: (text: string) =>
      new Promise<Interception>((spring) => {
        trap = { text, spring }
      }),
    setDown(down: boolean): void {
      isDown = down
      if (down) for (const client of clients) client.destroy()
    },
  }
}

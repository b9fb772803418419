import { once } from 'node:events'
import { get } from 'node:http'
import { setTimeout as delay } from 'node:timers/promises'
import { parentPort, workerData as url } from 'node:worker_threads'

// Times /healthz from a thread of its own, so that the work of the load's clients is not in its figures.

async function check() {
  const start = performance.now()
  const [response] = await once(get(url), 'response')
  if (response.resume().statusCode !== 200) throw new Error(`/healthz answered ${response.statusCode}.`)
  return performance.now() - start
}

let isOver = false
parentPort.once('message', () => {
  isOver = true
})

// The first request also loads this thread's HTTP client.
await check()
parentPort.postMessage('ready')
const healthMs = []
for (; !isOver; await delay(20)) healthMs.push(await check())
parentPort.postMessage(healthMs)

import { get } from 'node:http'
import { listen } from '../listen.ts'
import type { MetricsSettings } from '../settings.ts'
import { startThread } from '../threads.ts'
import { dashboardApp } from './dashboardApp.ts'
import { POLL_MS } from './liveness.ts'
import type * as metricsTasks from './metricsThread.ts'
import { createRecorder, type Recorder } from './recorder.ts'
import { type HealthSample, keptPepper, openMetrics } from './store.ts'

const CHECK_TIMEOUT_MS = 10_000

export type Metrics = Pick<Recorder, 'record'> & {
  dashboardUrl: string
  /** Checks this URL, as this host, now and every minute. */
  watch(healthUrl: string, host: string): Promise<void>
  /** Writes what is still waiting. */
  close(): Promise<void>
}

export async function startMetrics({ file, pepper, port }: MetricsSettings): Promise<Metrics> {
  openMetrics(file).close()
  // One thread each, so that a long query holds up no event.
  const writer = startThread<typeof metricsTasks>('metricsThread', { file })
  const reader = startThread<typeof metricsTasks>('metricsThread', { file })
  let warnedAt = -Infinity
  /** The lab goes on without its metrics. */
  function warn({ message }: Error): void {
    if (Date.now() - warnedAt < POLL_MS) return
    warnedAt = Date.now()
    console.error(`Usage could not be written to ${file}: ${message}.`)
  }
  const { record, flush } = createRecorder(pepper ?? keptPepper(file), (events) =>
    writer.run('write', events).catch(warn),
  )
  const dashboard = await listen(dashboardApp(reader), '127.0.0.1', port, '--dashboard-port')
  let polling: NodeJS.Timeout | undefined

  return {
    record,
    dashboardUrl: `${dashboard.origin}/`,
    watch(healthUrl, host) {
      const poll = async (): Promise<void> => writer.run('sample', await checkHealth(healthUrl, host)).catch(warn)
      polling = setInterval(poll, POLL_MS)
      return poll()
    },
    async close() {
      clearInterval(polling)
      await Promise.all([dashboard.close(), flush()])
      for (const thread of [reader, writer]) await thread.run('close').finally(thread.close)
    },
  }
}

function checkHealth(url: string, host: string): Promise<HealthSample> {
  const ts = Date.now()
  return new Promise((resolve) => {
    const end = (statusCode?: number): void => resolve({ ts, statusCode, durationMs: Date.now() - ts })
    const options = { headers: { host }, agent: false, signal: AbortSignal.timeout(CHECK_TIMEOUT_MS) }
    get(url, options, (response) => end(response.resume().statusCode)).on('error', () => end())
  })
}

import { once } from 'node:events'
import { setTimeout as delay } from 'node:timers/promises'
import { TallystickError } from '../../schemas/errors.ts'
import { labApp } from './labApp.ts'
import { listen } from './listen.ts'
import type * as mcpTasks from './mcpThread.ts'
import { chooseSettings, type ServeFlags } from './settings.ts'
import { startThread } from './threads.ts'

const START_MS = 30_000

/** Serves the lab over HTTP until a signal stops it. */
export async function serve(flags: ServeFlags & { json?: boolean }): Promise<boolean> {
  const { host, port, allowedHosts, limits, metrics: wanted } = chooseSettings(flags, process.env)
  const stopping = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')])
  const closers: (() => Promise<unknown>)[] = []
  try {
    const metrics = wanted && (await (await import('./metrics/startMetrics.ts')).startMetrics(wanted))
    if (metrics) closers.push(metrics.close)
    const mcp = startThread<typeof mcpTasks>('mcpThread', limits)
    closers.push(mcp.close)
    await whenReady(mcp.run('warmUp'))
    const lab = await listen(labApp({ allowedHosts, mcp, metrics }), host, port, '--host or --port')
    // Calls in progress are told `server_shutdown`, and that reply leaves before their connection closes.
    closers.push(() => Promise.all([mcp.run('shutDown'), lab.close()]))
    await metrics?.watch(`${lab.origin}/healthz`, allowedHosts[0] as string)

    const urls = { mcpUrl: `${lab.origin}/mcp`, dashboardUrl: metrics?.dashboardUrl }
    if (flags.json) console.log(JSON.stringify(urls))
    else {
      console.log(`The lab is at ${urls.mcpUrl}, for the host names ${allowedHosts.join(', ')}.`)
      console.log(metrics ? `Its dashboard is at ${urls.dashboardUrl}` : 'Set MCP_METRICS_DB to record its usage.')
    }
    await stopping
    return true
  } finally {
    for (const close of closers.reverse()) await close()
  }
}

async function whenReady(warmingUp: Promise<void>): Promise<void> {
  const late = delay(START_MS, undefined, { ref: false }).then(() => Promise.reject(new Error('it took too long')))
  await Promise.race([warmingUp, late]).catch((cause: Error) => {
    throw new TallystickError('worker_failed', `The lab's workers did not start (${cause.message}).`, {
      next: 'Free some memory, or ask for fewer with --workers.',
    })
  })
}

import { setTimeout as delay } from 'node:timers/promises'
import { formatDuration } from '../../planner/time.ts'
import { intervalOf } from '../../planner/watch/interval.ts'
import type { News } from '../../planner/watch/news.ts'
import { systemClock } from '../systemClock.ts'
import { createWatcher } from '../watch/watch.ts'
import { createWebhook, type Webhook } from '../watch/webhook.ts'
import { EXIT } from './command.ts'
import { type EngineFlags, withWallet } from './ownerEngine.ts'
import { formatTime, printable, styled } from './terminal.ts'

type Flags = EngineFlags & { once?: boolean; every?: string; repay?: boolean; webhook?: string; json?: boolean }

const COLOURS = { urgent: 'red', warning: 'yellow', unchecked: 'yellow', notice: 'reset', cleared: 'dim' } as const

export async function watch(flags: Flags): Promise<boolean> {
  const { once, json, repay = false } = flags
  const every = intervalOf(flags.every ?? (once ? '1 hour' : '5 minutes'), repay, '--every')
  const webhook = chooseWebhook(flags.webhook)

  return withWallet(flags, async (engine) => {
    const source = { network: engine.network.name, wallet: engine.wallet }
    const heading = `${source.wallet} on ${source.network}`
    const round = createWatcher(engine, { every, repay }, systemClock.now)
    const stop = new AbortController()
    // A repayment in progress is finished. A second signal ends the process as usual.
    if (!once) for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort())
    const pace = once ? `Run this again within ${formatDuration(every)}` : `Checking every ${formatDuration(every)}`
    if (!json)
      console.log(
        `Wallet ${heading}. ${repay || !once ? `${pace}. ` : ''}It ${repay ? 'repays a loan that would default' : 'repays nothing'}.`,
      )

    let failure: string | undefined
    while (!stop.signal.aborted) {
      const startedMs = systemClock.elapsedMs()
      const { at, verdict, news } = await round()
      const lineOf = (one: News): string => `${formatTime(at)}  ${one.level.padEnd(9)}  ${printable(one.message)}`
      const factsOf = (one: News): object => ({ at, ...source, ...one })
      for (const one of news) console.log(json ? JSON.stringify(factsOf(one)) : styled(COLOURS[one.level], lineOf(one)))

      // Under cron there is no memory of the last post, so "all well" would be posted every time.
      const posted = news.filter(({ code }) => !once || code !== 'ALL_WELL')
      const before = failure
      failure = await webhook?.(posted.map((one) => ({ text: `${heading}  ${lineOf(one)}`, facts: factsOf(one) })))
      if (failure !== before)
        console.error(failure ? `The webhook was not told: ${failure}.` : 'The webhook has caught up.')

      if (once) {
        if (verdict === 'incomplete' || failure) process.exitCode = EXIT.incomplete
        return verdict !== 'attention'
      }
      const restMs = Math.max(0, startedMs + every * 1000 - systemClock.elapsedMs())
      await delay(restMs, null, { signal: stop.signal }).catch(() => {})
    }
    return true
  })
}

function chooseWebhook(flag: string | undefined): Webhook | undefined {
  if (flag !== undefined) return createWebhook(flag, '--webhook')
  const variable = process.env.TALLYSTICK_WEBHOOK_URL?.trim()
  return variable ? createWebhook(variable, 'TALLYSTICK_WEBHOOK_URL') : undefined
}

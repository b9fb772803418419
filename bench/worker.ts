import { fork } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'

type Tasks = Record<string, (...args: never[]) => unknown>

export type Worker<Exports extends Tasks> = {
  call<Name extends keyof Exports>(
    name: Name,
    ...args: Parameters<Exports[Name]>
  ): Promise<Awaited<ReturnType<Exports[Name]>>>
  stop(): Promise<void>
}

const OUT = new URL('../out/bench/', import.meta.url)

/** A file of `workers/` in a process of its own. `BENCH_PROFILE=1` leaves its CPU profile in `out/bench`. */
export async function startWorker<Exports extends Tasks>(name: string): Promise<Worker<Exports>> {
  const child = fork(new URL('workerHost.ts', import.meta.url), [import.meta.resolve(`./workers/${name}.ts`)], {
    execArgv: process.env.BENCH_PROFILE ? ['--cpu-prof', `--cpu-prof-dir=${fileURLToPath(OUT)}`] : [],
    serialization: 'advanced',
    // Otherwise EDR's allocator hands its memory back while it waits, and starts each round several times slower.
    env: { ...process.env, MIMALLOC_PURGE_DELAY: '-1' },
  })
  const exited = once(child, 'exit')
  const nextReply = async (): Promise<never> => {
    const [reply] = await Promise.race([once(child, 'message'), exited])
    if (!Array.isArray(reply)) throw new Error(`The ${name} worker ended early.`)
    return reply[0] as never
  }
  await nextReply()
  return {
    call(task, ...args) {
      child.send([task, args])
      return nextReply()
    },
    async stop() {
      if (child.connected) child.disconnect()
      await exited
    },
  }
}

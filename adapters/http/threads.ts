import { Piscina } from 'piscina'

/** More than can be in progress, so that no task waits for another. */
const TASKS_AT_ONCE = 2 ** 20

type Task = (input: never) => unknown

export type Thread<Tasks extends Record<keyof Tasks, Task>> = {
  run<Name extends keyof Tasks & string>(
    name: Name,
    input?: Parameters<Tasks[Name]>[0],
    transferList?: ArrayBuffer[],
  ): Promise<Awaited<ReturnType<Tasks[Name]>>>
  close(): Promise<void>
}

/** A thread that runs the exports of one of the build's bundles. If it dies its tasks fail, and another takes its place. */
export function startThread<Tasks extends Record<keyof Tasks, Task>>(
  bundle: string,
  workerData: object,
): Thread<Tasks> {
  const thread = new Piscina({
    filename: new URL(`./${bundle}.js`, import.meta.url).href,
    minThreads: 1,
    maxThreads: 1,
    concurrentTasksPerWorker: TASKS_AT_ONCE,
    // Otherwise it sleeps between tasks, and its own timers and workers with it.
    atomics: 'disabled',
    execArgv: [],
    recordTiming: false,
    workerData,
  })
  thread.on('error', (error) => console.error(error))
  return {
    // Piscina's type of `transferList` does not match @types/node 26.
    run: (name, input, transferList) => thread.run(input, { name, transferList: transferList as never }),
    close: () => thread.destroy(),
  }
}

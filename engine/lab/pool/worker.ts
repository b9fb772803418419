import type { MessagePort } from 'node:worker_threads'
import { workerData } from 'piscina'
import { heap } from '../../evm/wasm/heap.ts'
import { type Job, perform } from '../perform.ts'
import { providerOver, settle } from './crossing.ts'
import { outOfMemory } from './limitErrors.ts'

const WASM_PAGE_BYTES = 65_536

export type Task = { place: number; job: Job; port?: MessagePort }
export type Shared = { startedAt: Float64Array; wasmMb: number }

const { startedAt, wasmMb }: Shared = workerData

/** A worker's resource limits do not cover WebAssembly memory, which grows only through this method. */
function limitWasmMemory(megabytes: number): void {
  const { memory } = heap
  memory.grow = (pages: number): number => {
    if (memory.buffer.byteLength + pages * WASM_PAGE_BYTES > megabytes * 2 ** 20) throw outOfMemory(megabytes)
    return WebAssembly.Memory.prototype.grow.call(memory, pages)
  }
}

limitWasmMemory(wasmMb)

/** The answer crosses as JSON, which is quicker than cloning its many small parts. */
export default async function runTask({ place, job, port }: Task): Promise<string> {
  startedAt[place] = Date.now()
  return JSON.stringify(await settle(() => perform(job, port && providerOver(port))))
}

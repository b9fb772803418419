import { FRAME } from '../layout.ts'
import type { Rules } from '../rules.ts'
import {
  type Callable,
  type Definition,
  either,
  F64,
  FunctionBuilder,
  f64,
  I32,
  I64,
  i32,
  i64,
  type Linked,
  link,
  tailCall,
  type Wasm,
  when,
} from '../wasm/encode.ts'
import { heap } from '../wasm/heap.ts'
import { OWN } from './routines.ts'
import { runtimeFor } from './runtime.ts'
import { EMPTY_STACK } from './traceBuilder.ts'

/** A function that runs from the place with this key. */
export type Entry = { key: number; definition: Definition }

function define(gasType: typeof I64 | typeof F64, body: (...params: Wasm[]) => Wasm): Definition {
  const builder = new FunctionBuilder()
  builder.emit(body(...([I32, I32, gasType, I32] as const).map((type) => builder.param(type).get)))
  return builder.finish()
}

const emptyStackOf = (frame: Wasm): Wasm => i32.add(frame, i32.const(EMPTY_STACK))

const ENTER = define(F64, (frame, height, gas, key) =>
  tailCall(OWN.dispatch, frame, i32.add(emptyStackOf(frame), i32.shl(height, i32.const(5))), i64.truncateS(gas), key),
)

const LEAVE = define(
  I64,
  (frame, stackPointer, gas, key) =>
    f64.store(frame, FRAME.gas, f64.convertS(gas)) +
    i32.store(frame, FRAME.height, i32.shr(i32.sub(stackPointer, emptyStackOf(frame)), i32.const(5))) +
    i32.store(frame, FRAME.key, key),
)

/** Finds the function for a key by binary search, and leaves for the host if there is none. */
function defineDispatch(entries: readonly Entry[]): Definition {
  const sorted = entries.map(({ key }, index) => ({ key, index })).sort((a, b) => a.key - b.key)
  return define(I64, (frame, stackPointer, gas, key) => {
    const search = (candidates: typeof sorted): Wasm => {
      const middle = candidates.length >> 1
      const pivot = candidates[middle]
      if (!pivot) return ''
      const pivotKey = i32.const(pivot.key)
      if (middle === 0)
        return when(i32.eq(key, pivotKey), tailCall(OWN.firstTrace + pivot.index, frame, stackPointer, gas))
      return either(i32.lt(key, pivotKey), search(candidates.slice(0, middle)), search(candidates.slice(middle)))
    }
    return search(sorted) + tailCall(OWN.leave, frame, stackPointer, gas, key)
  })
}

/** Stands in for a trace that others already call but that the batch had no room for. */
export function definePlaceholder(key: number): Definition {
  const builder = new FunctionBuilder()
  builder.emit(
    tailCall(OWN.leave, ...([I32, I32, I64] as const).map((type) => builder.param(type).get), i32.const(key)),
  )
  return builder.finish()
}

/** Returns `enter(frame, height, gas, key)`, which runs until the host is needed and says in the frame where it is. */
export function buildModule(rules: Rules, entries: readonly Entry[]): Callable {
  const definitions = [ENTER, defineDispatch(entries), LEAVE, ...entries.map(({ definition }) => definition)]
  return (link(heap.memory, runtimeFor(rules), definitions, 1)[0] as Linked).run
}

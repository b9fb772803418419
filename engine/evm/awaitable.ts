import type { Awaitable } from './types.ts'

/** Work that is either done already or must be waited for. Most runs never wait, and then never leave the stack. */
export type Pending = Promise<unknown> | undefined

/** Like `then`, but at once when the value is at hand. */
export function after<Value, Result>(
  value: Awaitable<Value>,
  next: (value: Value) => Awaitable<Result>,
): Awaitable<Result> {
  return value instanceof Promise ? value.then(next) : next(value)
}

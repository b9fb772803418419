import { z } from 'zod'

// For options that are code. Only their outline can be checked.

export const aFunction = <Value>(error = 'expected a function') =>
  z.custom<Value>((value) => typeof value === 'function', error)

export const having = <Value>(method: keyof Value & string, what: string) =>
  z.custom<Value>((value) => typeof Object(value)[method] === 'function', `expected ${what}`)

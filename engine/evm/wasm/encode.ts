/**
 * Just enough of WebAssembly's binary format to write functions as nested expressions. A piece of code is a string
 * with one character per byte, because V8 joins strings without copying them.
 */
export type Wasm = string

export const I32 = '\x7f'
export const I64 = '\x7e'
export const F64 = '\x7c'
export const V128 = '\x7b'
export type ValueType = typeof I32 | typeof I64 | typeof F64 | typeof V128

const byte = String.fromCharCode

function unsigned(value: number): Wasm {
  return value < 0x80 ? byte(value) : byte((value & 0x7f) | 0x80) + unsigned(value >>> 7)
}

function signed(value: number): Wasm {
  return value >= -64 && value < 64 ? byte(value & 0x7f) : byte((value & 0x7f) | 0x80) + signed(value >> 7)
}

function signedWide(value: bigint): Wasm {
  if (value >= -0x8000_0000n && value < 0x8000_0000n) return signed(Number(value))
  return byte(Number(value & 0x7fn) | 0x80) + signedWide(value >> 7n)
}

const unary = (opcode: Wasm) => (a: Wasm) => a + opcode
const binary = (opcode: Wasm) => (a: Wasm, b: Wasm) => a + b + opcode
const load = (opcode: Wasm) => (address: Wasm, offset: number) => `${address}${opcode}\0${unsigned(offset)}`
const store = (opcode: Wasm) => (address: Wasm, offset: number, value: Wasm) =>
  `${address}${value}${opcode}\0${unsigned(offset)}`

/** Comparisons, division and right shifts are unsigned unless their name ends in S. */
export const i32 = {
  const: (value: number): Wasm => `\x41${signed(value)}`,
  load: load('\x28'),
  store: store('\x36'),
  eqz: unary('\x45'),
  eq: binary('\x46'),
  lt: binary('\x49'),
  gt: binary('\x4b'),
  geS: binary('\x4e'),
  add: binary('\x6a'),
  sub: binary('\x6b'),
  and: binary('\x71'),
  or: binary('\x72'),
  shl: binary('\x74'),
  shr: binary('\x76'),
  wrap: unary('\xa7'),
}

export const i64 = {
  const: (value: bigint | number): Wasm =>
    `\x42${value < 2 ** 31 && value >= -(2 ** 31) ? signed(Number(value)) : signedWide(BigInt.asIntN(64, BigInt(value)))}`,
  load: load('\x29'),
  load32: load('\x35'),
  store: store('\x37'),
  store8: store('\x3c'),
  store32: store('\x3e'),
  eqz: unary('\x50'),
  eq: binary('\x51'),
  ne: binary('\x52'),
  ltS: binary('\x53'),
  lt: binary('\x54'),
  gt: binary('\x56'),
  clz: unary('\x79'),
  add: binary('\x7c'),
  sub: binary('\x7d'),
  mul: binary('\x7e'),
  div: binary('\x80'),
  and: binary('\x83'),
  or: binary('\x84'),
  xor: binary('\x85'),
  shl: binary('\x86'),
  shrS: binary('\x87'),
  shr: binary('\x88'),
  rotl: binary('\x89'),
  extend: unary('\xad'),
  truncateS: unary('\xb0'),
}

export const f64 = {
  const: (value: number): Wasm => `\x44${Buffer.from(Float64Array.of(value).buffer).toString('latin1')}`,
  store: store('\x39'),
  add: binary('\xa0'),
  mul: binary('\xa2'),
  div: binary('\xa3'),
  convertS: unary('\xb9'),
}

export const copyBytes = (to: Wasm, from: Wasm, length: Wasm): Wasm => `${to}${from}${length}\xfc\x0a\0\0`
export const zeroBytes = (at: Wasm, length: Wasm): Wasm => `${at}${i32.const(0)}${length}\xfc\x0b\0`

const REVERSED_LANES = byte(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

export const v128 = {
  load: load('\xfd\x00'),
  store: store('\xfd\x0b'),
  pair: (low: Wasm, high: Wasm): Wasm => `${low}\xfd\x12${high}\xfd\x1e\x01`,
  lane: (vector: Wasm, index: 0 | 1): Wasm => `${vector}\xfd\x1d${byte(index)}`,
  reverseBytes: (vector: Wasm, spare: Local): Wasm => `${spare.tee(vector)}${spare.get}\xfd\x0d${REVERSED_LANES}`,
}

export const when = (condition: Wasm, ...body: Wasm[]): Wasm => `${condition}\x04\x40${body.join('')}\x0b`
export const either = (condition: Wasm, yes: Wasm, no: Wasm): Wasm => `${condition}\x04\x40${yes}\x05${no}\x0b`
export const doWhile = (body: Wasm[], condition: Wasm): Wasm => `\x03\x40${body.join('')}${condition}\x0d\x00\x0b`
export const whileLoop = (condition: Wasm, ...body: Wasm[]): Wasm => when(condition, doWhile(body, condition))
export const select = (condition: Wasm, yes: Wasm, no: Wasm): Wasm => `${yes}${no}${condition}\x1b`
export const call = (index: number, ...values: Wasm[]): Wasm => `${values.join('')}\x10${unsigned(index)}`
export const tailCall = (index: number, ...values: Wasm[]): Wasm => `${values.join('')}\x12${unsigned(index)}`
export const give = (...values: Wasm[]): Wasm => `${values.join('')}\x0f`

/** The operand of an instruction that takes what earlier code left on the operand stack. */
export const STACKED: Wasm = ''

export class Local {
  readonly get: Wasm
  readonly #index: Wasm

  constructor(index: number) {
    this.#index = unsigned(index)
    this.get = `\x20${this.#index}`
  }

  set(value: Wasm): Wasm {
    return `${value}\x21${this.#index}`
  }

  tee(value: Wasm): Wasm {
    return `${value}\x22${this.#index}`
  }
}

export type Signature = { params: readonly ValueType[]; results: readonly ValueType[] }
export type Definition = Signature & { code: Wasm }

export class FunctionBuilder {
  body: Wasm = ''
  readonly #params: ValueType[] = []
  readonly #localRuns: { type: ValueType; count: number }[] = []
  #count = 0

  /** Declares the next parameter. All of them come before the first local. */
  param(type: ValueType): Local {
    this.#params.push(type)
    return new Local(this.#count++)
  }

  local(type: ValueType): Local {
    const run = this.#localRuns.at(-1)
    if (run?.type === type) run.count++
    else this.#localRuns.push({ type, count: 1 })
    return new Local(this.#count++)
  }

  emit(...statements: Wasm[]): void {
    for (const statement of statements) this.body += statement
  }

  /** Computes a value here and now, and returns code that reads it as often as needed. */
  keep(value: Wasm, type: ValueType = I64): Wasm {
    const local = this.local(type)
    this.body += local.set(value)
    return local.get
  }

  /** Returns what `build` emits and then what it returns, instead of adding that to the body. */
  capture(build: () => Wasm): Wasm {
    const outer = this.body
    this.body = ''
    const last = build()
    const inner = this.body + last
    this.body = outer
    return inner
  }

  branch(condition: Wasm, build: () => Wasm): void {
    this.emit(when(condition, this.capture(build)))
  }

  finish(...results: ValueType[]): Definition {
    const locals = vector(this.#localRuns.map(({ type, count }) => unsigned(count) + type))
    // Through bytes and back, because a string made of thousands of joins takes many times its length in memory.
    const code = Buffer.from(sized(`${locals}${this.body}\x0b`), 'latin1').toString('latin1')
    return { params: this.#params, results, code }
  }
}

const sized = (content: Wasm): Wasm => unsigned(content.length) + content
const vector = (items: readonly Wasm[]): Wasm => unsigned(items.length) + items.join('')
const section = (id: number, items: readonly Wasm[]): Wasm => byte(id) + sized(vector(items))

export type Callable = (...values: number[]) => number
export type Linked = Signature & { run: Callable }

/** Builds a module over one memory. Functions are numbered imports first; the first `exported` definitions come back. */
export function link(
  memory: WebAssembly.Memory,
  imports: readonly Linked[],
  definitions: readonly Definition[],
  exported = definitions.length,
): Linked[] {
  const types: Wasm[] = []
  const typeOf = ({ params, results }: Signature): Wasm => {
    const type = `\x60${vector(params)}${vector(results)}`
    return unsigned(types.includes(type) ? types.indexOf(type) : types.push(type) - 1)
  }
  const importEntries = imports.map((entry, index) => `${sized('f')}${sized(String(index))}\x00${typeOf(entry)}`)
  const declarations = definitions.map(typeOf)
  const visible = definitions.slice(0, exported)
  const binary = [
    '\0asm\x01\0\0\0',
    section(1, types),
    section(2, [...importEntries, `${sized('m')}${sized('memory')}\x02\x00\x00`]),
    section(3, declarations),
    section(
      7,
      visible.map((_, index) => `${sized(String(index))}\x00${unsigned(imports.length + index)}`),
    ),
    section(
      10,
      definitions.map(({ code }) => code),
    ),
  ].join('')
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(binary, 'latin1')), {
    m: { memory },
    f: Object.fromEntries(imports.map(({ run }, index) => [index, run])),
  })
  return visible.map(({ params, results }, index) => ({ params, results, run: exports[index] as Callable }))
}

import type { Mark } from './types.ts'

type Version<Value> = { value: Value; writtenAt: number; past: Version<Value> | undefined }

/** A value together with the values it had at every mark that is still valid. */
export class Cell<Value> implements Version<Value> {
  value: Value
  writtenAt = -1
  past: Version<Value> | undefined = undefined

  constructor(value: Value) {
    this.value = value
  }

  valueAt(mark: Mark): Value {
    return this.versionAt(mark).value
  }

  versionAt(mark: Mark): Version<Value> {
    let version: Version<Value> = this
    while (version.writtenAt >= mark && version.past) version = version.past
    return version
  }
}

/** The order in which cells were written. A mark is a position in it, so taking one copies nothing. */
export class History {
  #written: Cell<unknown>[] = []
  #start = 0
  #latestMark = 0

  mark(): Mark {
    this.#latestMark = this.#start + this.#written.length
    return this.#latestMark
  }

  write<Value>(cell: Cell<Value>, value: Value): void {
    // A value that no mark can see is overwritten in place.
    if (cell.writtenAt < this.#latestMark) {
      cell.past = { value: cell.value, writtenAt: cell.writtenAt, past: cell.past }
      cell.writtenAt = this.#start + this.#written.push(cell) - 1
    }
    cell.value = value
  }

  revert(mark: Mark): void {
    for (const kept = this.#indexOf(mark); this.#written.length > kept; ) {
      const cell = this.#written.pop() as Cell<unknown>
      const { value, writtenAt, past } = cell.past as Version<unknown>
      cell.value = value
      cell.writtenAt = writtenAt
      cell.past = past
    }
    this.#latestMark = mark
  }

  writtenSince(mark: Mark): Cell<unknown>[] {
    return this.#written.slice(this.#indexOf(mark))
  }

  forgetBefore(mark: Mark): void {
    for (const cell of new Set(this.#written.splice(0, this.#indexOf(mark)))) cell.versionAt(mark).past = undefined
    this.#start = mark
  }

  assertValid(mark: Mark): void {
    if (!(mark >= this.#start && mark <= this.#start + this.#written.length)) {
      throw new RangeError(`Mark ${mark} was reverted or forgotten.`)
    }
  }

  #indexOf(mark: Mark): number {
    this.assertValid(mark)
    return mark - this.#start
  }
}

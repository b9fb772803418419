import type { Cut, Page } from '../../schemas/lab.ts'
import { REPLY_BOUNDS } from './ceilings.ts'

const { listCharacters, longListCharacters, stringCharacters } = REPLY_BOUNDS

/** These page themselves as they are made, or are of no use in part. */
const LEFT_WHOLE = ['steps', 'trace', 'stateTest', 'provenance']

/** Counts every item of a list, but makes and keeps only those of one page. */
export class Pager<Item> {
  readonly items: Item[] = []
  total = 0
  readonly #path: string
  readonly #offset: number
  readonly #limit: number
  #room: number

  constructor(path: string, { offset = 0, limit }: Page = {}) {
    this.#path = path
    this.#offset = offset
    this.#limit = limit ?? Number.POSITIVE_INFINITY
    this.#room = limit === undefined ? listCharacters : longListCharacters
  }

  /** Returns the item if it is on the page. The first always is, so that paging always advances. */
  add(make: () => Item): Item | undefined {
    if (this.total++ < this.#offset || this.items.length >= this.#limit || this.#room <= 0) return undefined
    const item = make()
    this.#room -= JSON.stringify(item).length
    this.items.push(item)
    return item
  }

  mark(): { cut?: Cut[] } {
    const { items, total } = this
    return items.length < total ? { cut: [{ path: this.#path, offset: this.#offset, shown: items.length, total }] } : {}
  }
}

/** Pages the result's own lists, cuts long lists and strings inside them, and names each in `cut`. */
export function fitReply<Result extends { cut?: Cut[] }>(result: Result, page?: Page): Result {
  const { cut = [], ...fields } = result
  if (!page && JSON.stringify(result).length <= listCharacters) return result
  const inner: Cut[] = []
  // A caller who sizes the page has room for more, so lists inside its items get the larger budget too.
  const innerPage = page?.limit === undefined ? undefined : { limit: Number.POSITIVE_INFINITY }

  function shorten(value: unknown, path: string, isTop: boolean): unknown {
    const marks = isTop ? cut : inner
    if (typeof value === 'string' && value.length > stringCharacters) {
      marks.push({ path, offset: 0, shown: stringCharacters, total: value.length })
      return value.slice(0, stringCharacters)
    }
    if (typeof value !== 'object' || value === null) return value
    if (!Array.isArray(value)) {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [key, shorten(item, `${path}.${key}`, false)]),
      )
    }
    const pager = new Pager(path, isTop && path !== 'finalStack' ? page : innerPage)
    for (const [index, item] of value.entries()) pager.add(() => shorten(item, `${path}[${index}]`, false))
    marks.push(...(pager.mark().cut ?? []))
    return pager.items
  }

  const fitted = Object.entries(fields).map(([key, value]) => [
    key,
    LEFT_WHOLE.includes(key) ? value : shorten(value, key, true),
  ])
  const marks = [...cut, ...inner]
  return { ...Object.fromEntries(fitted), ...(marks.length > 0 && { cut: marks }) }
}

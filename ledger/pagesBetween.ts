import { PAGE_ROWS } from './chain.ts'
import type { Row, Store } from './store.ts'

/** The rows after one place and up to another, unchecked, a page at a time. */
export async function* pagesBetween(store: Store, afterSeq: number, lastSeq: number): AsyncGenerator<Row[]> {
  for (let seq = afterSeq; seq < lastSeq; ) {
    const page = await store.read(seq, Math.min(PAGE_ROWS, lastSeq - seq))
    if (page.length) yield page
    seq = page.at(-1)?.seq ?? lastSeq
  }
}

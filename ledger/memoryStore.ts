import type { Row, Store } from './store.ts'

export function memoryStore(): Store {
  const rows: Row[] = []
  const byKey = new Map<string, Row[]>()
  let length = 0

  function reserve(was: number, raised: number): boolean {
    if (was !== length) return false
    length = raised
    return true
  }

  function fill(added: readonly Row[]): void {
    for (const row of added) {
      if (row.seq <= rows.length) continue
      rows.push(row)
      if (row.key === null) continue
      const sameKey = byKey.get(row.key)
      if (sameKey) sameKey.push(row)
      else byKey.set(row.key, [row])
    }
  }

  return {
    append(added) {
      if (!reserve((added[0]?.seq ?? 0) - 1, length + added.length)) return false
      fill(added)
      return true
    },
    reserve,
    fill,
    read: (afterSeq, limit) => rows.slice(afterSeq, afterSeq + limit),
    latest: (key, beforeSeq) => byKey.get(key)?.findLast(({ seq }) => seq < beforeSeq),
    length: () => length,
    close() {},
  }
}

import { expect, onTestFinished, test } from 'vitest'
import { EMPTY, link } from '../ledger/chain.ts'
import { importStore } from '../ledger/importStore.ts'
import { type Ledger, openLedger } from '../ledger/ledger.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { type LedgerSource, openStore } from '../ledger/openStore.ts'
import { PAGE_BYTES, type Row, type Store } from '../ledger/store.ts'
import { verifyStore } from '../ledger/verify.ts'
import type { Draft } from '../schemas/events.ts'

/** Its state is the number of events. */
export function counting(version = 1) {
  const reducer = {
    version,
    initial: 0,
    folds: 0,
    canCheckpoint: () => true,
    evolve(count: number) {
      reducer.folds++
      return count + 1
    },
  }
  return reducer
}

export const queued = (chainId: number): Draft => ({ type: 'Queued', chainId })

export const append = (ledger: Ledger<number>, ...drafts: Draft[]) => ledger.commit(async () => ({ at: 1, drafts }))

const refused = (id: string, note = ''): Draft => ({
  type: 'Refused',
  id,
  action: 'pay',
  fingerprint: EMPTY.hash,
  fault: { code: 'X', details: { note } },
})

function rowsOf(drafts: Draft[]): Row[] {
  const rows: Row[] = []
  for (const draft of drafts) rows.push(link(draft, rows.at(-1) ?? EMPTY, 1))
  return rows
}

function ledgerOf(length: number, draft = (index: number) => refused(`${index}`)): Store {
  const store = memoryStore()
  store.append(rowsOf(Array.from({ length }, (_, index) => draft(index))))
  return store
}

async function opened(source: LedgerSource): Promise<Store> {
  const store = await openStore(source)
  onTestFinished(() => store.close())
  return store
}

const copy = (source: Store, target: Store) => importStore(source, target, { reducer: counting() })

/** What every store must do. `newSource` names an empty ledger, which can be opened any number of times. */
export function storeContract(newSource: () => Promise<LedgerSource>): void {
  async function handles(count: number): Promise<[Store, Store, ...Store[]]> {
    const source = await newSource()
    return Promise.all(Array.from({ length: count }, () => opened(source))) as never
  }

  test('rows come back exactly as they were written, a page at a time', async () => {
    const [writer, reader] = await handles(2)
    const awkward = ["'); DROP TABLE events; --", '{"a",NULL}\\', 'é€😀\u2028\u0000', 'x'.repeat(1_000_000)]
    const rows = rowsOf([queued(1), ...awkward.map((note) => refused(`NULL,"{\\'`, note))])
    expect([await reader.length(), await reader.read(0, 10)]).toEqual([0, []])
    expect(await writer.append(rows)).toBe(true)
    expect([await reader.length(), await reader.read(0, 10)]).toEqual([5, rows])
    expect([await reader.read(1, 2), await reader.read(5, 2)]).toEqual([rows.slice(1, 3), []])
  })

  test('events too large for one page are verified and imported whole', async () => {
    const [source] = await handles(1)
    await source.append(rowsOf(['a', 'b', 'c'].map((id) => refused(id, '€'.repeat(PAGE_BYTES / 5)))))
    // What is in memory already takes no more for being handed over.
    expect(await source.read(0, 3)).toHaveLength(source.checkpoints ? 2 : 3)
    expect(await copy(source, await opened(await newSource()))).toMatchObject({ ok: true, events: 3, imported: 3 })
  })

  test('an append at any place but the next writes nothing, even of the very rows that are there', async () => {
    const [first, second] = await handles(2)
    const rows = rowsOf([1, 2, 3, 4].map(queued))
    expect(await first.append(rows.slice(1))).toBe(false)
    expect(await first.append(rows.slice(0, 2))).toBe(true)
    for (const late of [rows.slice(0, 2), rows.slice(1), rows.slice(3)]) expect(await second.append(late)).toBe(false)
    expect([await second.length(), await second.read(0, 10)]).toEqual([2, rows.slice(0, 2)])
  })

  test('a writer that loses the race decides again on what the winner wrote', async () => {
    const [one, other] = await handles(2)
    const [first, second] = [await openLedger(one, counting()), await openLedger(other, counting())]
    const seen: number[] = []
    await first.commit(async (count) => {
      if (seen.push(count) === 1) await append(second, queued(1), queued(2))
      return { at: 1, drafts: [queued(3)] }
    })
    expect(seen).toEqual([0, 2])
    expect(await second.current()).toMatchObject({ state: 3, tip: { seq: 3 } })
    expect(await verifyStore(first.store)).toMatchObject({ ok: true, events: 3 })
  })

  test('eight writers that each stop at a limit reach it exactly', async () => {
    const stores = await handles(8)
    const written = stores.map(async (store, writer) => {
      const ledger = await openLedger(store, counting())
      const decide = async (count: number) => ({ at: 1, drafts: count < 40 ? [queued(writer)] : [] })
      let own = 0
      while ((await ledger.commit(decide)).events.length > 0) own++
      return own
    })
    expect((await Promise.all(written)).reduce((sum, own) => sum + own)).toBe(40)
    expect(await verifyStore(stores[0])).toMatchObject({ ok: true, events: 40 })
  })

  test('the latest event with a key is found as of any place', async () => {
    const [store] = await handles(1)
    await store.append(rowsOf([refused('a'), refused('b'), refused('a')]))
    const found = await Promise.all([4, 3, 1].map((before) => store.latest('tried:a', before)))
    expect(found.map((row) => row?.seq)).toEqual([3, 1, undefined])
    expect(await store.latest('tried:A', 4)).toBeUndefined()
  })

  test('a long ledger opens at its true state, from a checkpoint if the store keeps them', async () => {
    const [writer, reader] = await handles(2)
    const ledger = await openLedger(writer, counting())
    for (const length of [500, 500, 1]) await append(ledger, ...Array.from({ length }, (_, index) => queued(index)))
    const reducer = counting()
    expect((await (await openLedger(reader, reducer)).current()).state).toBe(1001)
    expect(reducer.folds).toBe(reader.checkpoints ? 1 : 1001)
  })

  test('an import keeps the head and the index, both ways, and adds only what is new', async () => {
    const [[target], source] = [await handles(1), ledgerOf(450)]
    const original = await verifyStore(source)
    expect(await copy(ledgerOf(10), target)).toMatchObject({ ok: true, imported: 10 })
    expect(await copy(source, target)).toEqual({ ...original, imported: 440 })
    expect(await copy(source, target)).toEqual({ ...original, imported: 0 })
    expect((await target.latest('tried:300', 451))?.seq).toBe(301)
    expect(await copy(target, memoryStore())).toEqual({ ...original, imported: 450 })
    expect((await append(await openLedger(target, counting()), queued(1))).state).toBe(451)
  })

  test.each([
    ['other events', ledgerOf(9, queued)],
    ['more events', ledgerOf(4)],
  ])('an import is refused by a target that holds %s', async (_, source) => {
    const [target] = await handles(1)
    const { imported, ...before } = await copy(ledgerOf(5), target)
    await expect(copy(source, target)).rejects.toThrow('The target holds events that the source does not.')
    expect(await verifyStore(target)).toEqual(before)
  })

  test.each([0, 1, 2])('an import cut short after %i pages opens for nobody until it is run again', async (pages) => {
    const [[target, other], source] = [await handles(2), ledgerOf(450)]
    let filled = 0
    const fill: Store['fill'] = (rows) => (filled++ < pages ? target.fill(rows) : Promise.reject(new Error('crash')))
    await expect(copy(source, { ...target, fill })).rejects.toThrow('crash')

    await expect(openLedger(other, counting())).rejects.toThrow(
      `Event ${200 * pages + 1} is missing, with all up to 450. If an import was cut short, run it again.`,
    )
    await expect(copy(ledgerOf(420), other)).rejects.toMatchObject({ code: 'LEDGER_MISMATCH' })
    expect(await copy(source, other)).toEqual({ ...(await verifyStore(source)), imported: 450 - 200 * pages })
  })
}

import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { assertProperty } from '../../property-tests/seeded.ts'
import { Cell, History } from './history.ts'

test('after any writes, reverts and forgetting, every valid mark shows what a copy taken then would', async () => {
  const step = fc.tuple(fc.constantFrom('write', 'write', 'mark', 'revert', 'forget'), fc.nat())
  await assertProperty(
    fc.property(fc.array(step, { maxLength: 60, size: 'max' }), (steps) => {
      const history = new History()
      const cells = [new Cell(0), new Cell(0), new Cell(0)]
      let now = [0, 0, 0]
      let copies = [{ mark: history.mark(), values: now }]
      for (const [action, pick] of steps) {
        const index = pick % copies.length
        const copy = copies[index] as (typeof copies)[number]
        if (action === 'write') {
          history.write(cells[pick % 3] as Cell<number>, pick)
          now = now.with(pick % 3, pick)
        } else if (action === 'mark') copies.push({ mark: history.mark(), values: now })
        else if (action === 'revert') {
          history.revert(copy.mark)
          now = copy.values
          copies = copies.slice(0, index + 1)
        } else {
          history.forgetBefore(copy.mark)
          copies = copies.slice(index)
        }
        expect(cells.map(({ value }) => value)).toEqual(now)
        for (const { mark, values } of copies) expect(cells.map((cell) => cell.valueAt(mark))).toEqual(values)
      }
    }),
  )
})

test('a cell keeps one past value for each mark, however often it is written, and none once that is forgotten', () => {
  const history = new History()
  const cell = new Cell(0)
  const start = history.mark()
  for (let value = 1; value <= 100; value++) history.write(cell, value)
  expect(history.writtenSince(start)).toHaveLength(1)
  history.forgetBefore(history.mark())
  expect(cell.past).toBeUndefined()
  expect(() => history.revert(start)).toThrow('Mark 0 was reverted or forgotten.')
})

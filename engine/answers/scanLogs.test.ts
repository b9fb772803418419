import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { assertProperty } from '../../property-tests/seeded.ts'
import { scanLogs } from './scanLogs.ts'

/** How many queries a scan of 26 million blocks takes, if the node refuses those that `isRefused` picks. */
async function countQueries(isRefused) {
  let queryCount = 0
  async function getLogs(from, to) {
    if (isRefused(to - from + 1, ++queryCount)) throw new Error('refused')
    return []
  }
  await scanLogs(getLogs, { fromBlock: 1, toBlock: 26_000_000 })
  return queryCount
}

test('under a limit of 100,000 blocks, a scan takes little more than the 260 queries that it must', async () => {
  expect(await countQueries((span) => span > 100_000)).toBeLessThan(340)
})

test('after six stray errors the range widens again', async () => {
  expect(await countQueries((span, index) => span > 100_000 || (index > 20 && index <= 26))).toBeLessThan(370)
})

test('a rate limit that outlasts its retries fails the scan without narrowing it', async () => {
  const scanning = scanLogs(() => Promise.reject({ status: 429 }), { fromBlock: 5, toBlock: 1000 })
  await expect(scanning).rejects.toMatchObject({ code: 'LOGS_UNREADABLE', details: { from: 5, to: 1000 } })
})

test('whichever ranges are refused, each block is read once and in order', () =>
  assertProperty(
    fc.property(fc.nat(300), fc.nat(300), fc.func(fc.boolean()), async (fromBlock, length, isRefused) => {
      const listBlocks = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index)
      const getLogs = async (from, to) =>
        from < to && isRefused(from, to) ? Promise.reject(new Error()) : listBlocks(from, to)
      const toBlock = fromBlock + length
      expect(await scanLogs(getLogs, { fromBlock, toBlock })).toEqual(listBlocks(fromBlock, toBlock))
    }),
  ))

import { expect, test } from 'vitest'
import { START, testChain } from './testChain.ts'

async function chainWithClock() {
  const clock = { seconds: Number(START) }
  const { client, ask } = await testChain({ now: () => clock.seconds })
  const mineAndTell = async (): Promise<bigint> => {
    await client.mine({ blocks: 1 })
    return (await client.getBlock()).timestamp - START
  }
  return { clock, client, ask, mineAndTell }
}

test('a block takes the time on the clock, but always comes after its parent', async () => {
  const { clock, mineAndTell } = await chainWithClock()
  clock.seconds += 100.9
  expect([await mineAndTell(), await mineAndTell()]).toEqual([100n, 101n])
})

test('a jump in time counts in full even when mining has run ahead of the clock', async () => {
  const { client, mineAndTell } = await chainWithClock()
  await client.mine({ blocks: 100 })
  await client.increaseTime({ seconds: 30 })
  await client.increaseTime({ seconds: 30 })
  expect(await mineAndTell()).toBe(160n)
})

test('time runs on from a timestamp that was set, which may equal the last one', async () => {
  const { clock, client, ask, mineAndTell } = await chainWithClock()
  await ask('evm_mine', Number(START) + 500)
  await client.setNextBlockTimestamp({ timestamp: START + 500n })
  expect(await mineAndTell()).toBe(500n)
  clock.seconds += 20
  expect(await mineAndTell()).toBe(520n)
})

test('blocks mined with an interval are that far apart', async () => {
  const { client } = await chainWithClock()
  await client.mine({ blocks: 3, interval: 12 })
  expect((await client.getBlock()).timestamp).toBe(START + 36n)
})

test('a timestamp interval overrules the clock until it is removed', async () => {
  const { clock, client, mineAndTell } = await chainWithClock()
  await client.setBlockTimestampInterval({ interval: 5 })
  clock.seconds += 1000
  expect(await mineAndTell()).toBe(5n)
  await client.removeBlockTimestampInterval()
  expect(await mineAndTell()).toBe(1000n)
})

test('mining with an interval starts at a timestamp that was just fixed', async () => {
  const { client } = await chainWithClock()
  await client.setNextBlockTimestamp({ timestamp: START + 500n })
  await client.mine({ blocks: 3, interval: 12 })
  const blocks = await Promise.all([1n, 2n, 3n].map((blockNumber) => client.getBlock({ blockNumber })))
  expect(blocks.map(({ timestamp }) => timestamp - START)).toEqual([500n, 512n, 524n])
})

test('the clock can be set back as far as the latest block, and no further', async () => {
  const { ask, mineAndTell } = await chainWithClock()
  await expect(ask('evm_setTime', Number(START) - 1)).rejects.toThrow(`it is before the latest block's, ${START}`)
  await ask('evm_setTime', Number(START) + 900)
  await ask('evm_setTime', Number(START) + 40)
  expect(await mineAndTell()).toBe(40n)
})

test('a burst takes the chain no further ahead of the clock than its most lead', async () => {
  const { client } = await testChain({ now: () => Number(START), mostLeadSeconds: 30 })
  await client.mine({ blocks: 100 })
  expect(await client.getBlock()).toMatchObject({ number: 100n, timestamp: START + 30n })
})

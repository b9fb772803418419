import { pad } from 'viem'
import { expect, test } from 'vitest'
import { CONTRACT, COUNTER, STRANGER, testChain } from '../testChain.ts'

const [RED, BLUE] = [pad('0x01'), pad('0x02')]

async function chainWithLogs() {
  const { client, ask } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: COUNTER })
  const emit = (data: typeof RED) => client.sendTransaction({ to: CONTRACT, data })
  const counts = async (method: string, parameter: unknown) =>
    ((await ask(method, parameter)) as { data: string }[]).map(({ data }) => Number(data))
  for (const topic of [RED, BLUE, RED]) await emit(topic)
  return { client, ask, emit, counts }
}

test.each<[object, number[]]>([
  [{}, [3]],
  [{ fromBlock: 'earliest' }, [1, 2, 3]],
  [{ fromBlock: '0x2', toBlock: '0x2' }, [2]],
  [{ fromBlock: '0x2', toBlock: '0xffffffff' }, [2, 3]],
  [{ fromBlock: '0x9' }, []],
  [{ fromBlock: '0x0', topics: [RED] }, [1, 3]],
  [{ fromBlock: '0x0', topics: [[RED, BLUE]] }, [1, 2, 3]],
  [{ fromBlock: '0x0', topics: [null, RED] }, []],
  [{ fromBlock: '0x0', address: STRANGER }, []],
  [{ fromBlock: '0x0', address: [STRANGER, CONTRACT], topics: [BLUE] }, [2]],
])('the filter %j finds logs %j', async (filter, expected) => {
  const { counts } = await chainWithLogs()
  expect(await counts('eth_getLogs', filter)).toEqual(expected)
})

test('a filter gives each new log once, and those that replace reverted ones', async () => {
  const { client, ask, emit, counts } = await chainWithLogs()
  const filter = await ask('eth_newFilter', { topics: [RED] })
  const id = await client.snapshot()
  await emit(RED)
  expect(await counts('eth_getFilterChanges', filter)).toEqual([4])
  expect(await counts('eth_getFilterChanges', filter)).toEqual([])
  await client.revert({ id })
  await emit(RED)
  await emit(BLUE)
  expect(await counts('eth_getFilterChanges', filter)).toEqual([4])
  expect(await ask('eth_uninstallFilter', filter)).toBe(true)
  await expect(ask('eth_getFilterChanges', filter)).rejects.toThrow('filter not found')
})

test('block and transaction filters give the hashes since the last poll', async () => {
  const { client, emit } = await chainWithLogs()
  const [blocks, pending] = [await client.createBlockFilter(), await client.createPendingTransactionFilter()]
  const hash = await emit(RED)
  expect(await client.getFilterChanges({ filter: blocks })).toEqual([(await client.getBlock()).hash])
  expect(await client.getFilterChanges({ filter: pending })).toEqual([hash])
})

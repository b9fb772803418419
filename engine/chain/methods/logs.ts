import { toQuantity } from '../../evm/fork/wire.ts'
import { heightOf } from '../atBlock.ts'
import type { Chain } from '../chain.ts'
import { max, min } from '../fees.ts'
import { formatLog } from '../format.ts'
import { type LogQuery, matches, parseLogQuery } from '../logs.ts'
import { invalid, uint64 } from '../params.ts'
import type { Methods } from './method.ts'

async function logsBetween(chain: Chain, query: LogQuery, first: bigint, last: bigint): Promise<unknown[]> {
  const { fork } = chain
  let logs: unknown[] = []
  if (fork && first <= min(last, fork.base.context.number)) {
    const filter = {
      fromBlock: toQuantity(first),
      toBlock: toQuantity(min(last, fork.base.context.number)),
      address: query.addresses,
      topics: query.topics.map((choices) => (choices.length === 0 ? null : choices)),
    }
    logs = (await fork.ask('eth_getLogs', [filter])) as unknown[]
  }
  for (const block of chain.blocks.range(first, last)) {
    for (const mined of block.transactions) {
      mined.logs.forEach((log, position) => {
        if (matches(query, log)) logs.push(formatLog(mined, log, position))
      })
    }
  }
  return logs
}

async function getLogs(chain: Chain, query: LogQuery): Promise<unknown[]> {
  const [first, last] = [await heightOf(chain, query.from), await heightOf(chain, query.to)]
  if (first > last && typeof query.to === 'bigint') throw invalid('fromBlock', 'it is after toBlock')
  return logsBetween(chain, query, first, last)
}

async function logsSince(chain: Chain, query: LogQuery, unseen: bigint): Promise<unknown[]> {
  const first = typeof query.from === 'bigint' ? max(unseen, query.from) : unseen
  return logsBetween(chain, query, first, await heightOf(chain, query.to))
}

const latest = (chain: Chain): bigint => chain.blocks.head.context.number

export const logMethods: Methods = {
  eth_getLogs: (chain, [query]) => getLogs(chain, parseLogQuery(query)),

  eth_newFilter(chain, [fields]) {
    const query = parseLogQuery(fields)
    // As on Anvil, the first poll of a filter with a starting block brings the past logs too.
    const lastSeen = typeof query.from === 'bigint' ? query.from - 1n : latest(chain)
    return toQuantity(chain.filters.add({ kind: 'logs', query, lastSeen }))
  },
  eth_newBlockFilter: (chain) => toQuantity(chain.filters.add({ kind: 'blocks', lastSeen: latest(chain) })),
  eth_newPendingTransactionFilter: (chain) => toQuantity(chain.filters.add({ kind: 'pending', hashes: [] })),
  eth_uninstallFilter: (chain, [id]) => chain.filters.remove(uint64(id, 'filter id')),

  eth_getFilterLogs(chain, [id]) {
    const filter = chain.filters.get(uint64(id, 'filter id'))
    if (filter.kind !== 'logs') throw invalid('filter id', 'it is not a log filter')
    return getLogs(chain, filter.query)
  },
  async eth_getFilterChanges(chain, [id]) {
    const filter = chain.filters.get(uint64(id, 'filter id'))
    if (filter.kind === 'pending') return filter.hashes.splice(0)
    const [first, last] = [filter.lastSeen + 1n, latest(chain)]
    const changes =
      filter.kind === 'blocks'
        ? chain.blocks.range(first, last).map(({ hash }) => hash)
        : await logsSince(chain, filter.query, first)
    filter.lastSeen = last
    return changes
  },
}

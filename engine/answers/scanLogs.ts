import { refusal } from '../../planner/refusals.ts'
import type { NodeFailure } from '../../schemas/questions.ts'
import { findNodeFailure } from '../rpc/classifyError.ts'
import { getRemainingMs } from '../rpc/deadline.ts'

/** Small, so that the range settles close below a fixed limit. */
const GROWTH_FACTOR = 1.25
/** The transport has retried these already, and a smaller range would not help. */
const FATAL_FAILURES: (NodeFailure | undefined)[] = ['rate_limited', 'unreachable', 'deadline']

/** The scan ends at `toBlock`, or once it has found `minLogCount` logs. It fails at the caller's deadline. */
export type Scan = { fromBlock: number; toBlock: number; minLogCount?: number }

/**
 * Nodes cap log queries in many ways and say so in many more, so any refusal narrows the range. It widens again after
 * successes, since the cause may be transient or local. Each failed widening doubles the successes that the next needs.
 */
export async function scanLogs<Log>(
  getLogs: (from: number, to: number) => Promise<Log[]>,
  { fromBlock: from, toBlock, minLogCount = Infinity }: Scan,
): Promise<Log[]> {
  const pages: Log[][] = []
  let span = toBlock - from + 1
  let [logCount, acceptedSpan, successCount, successesToWiden] = [0, 0, 0, 1]
  while (from <= toBlock && logCount < minLogCount) {
    const to = Math.min(toBlock, from + span - 1)
    if (to < toBlock && getRemainingMs() === 0) throw refusal('LOGS_UNREADABLE', { from, to: toBlock })
    try {
      const logs = await getLogs(from, to)
      pages.push(logs)
      logCount += logs.length
      from = to + 1
      if (span > acceptedSpan) successesToWiden = 1
      acceptedSpan = span
      if (++successCount >= successesToWiden) span = Math.ceil(span * GROWTH_FACTOR)
    } catch (error) {
      if (from === to || FATAL_FAILURES.includes(findNodeFailure(error))) throw refusal('LOGS_UNREADABLE', { from, to })
      const refusedSpan = to - from + 1
      const wasWidened = acceptedSpan > 0 && refusedSpan > acceptedSpan
      span = wasWidened ? acceptedSpan : Math.ceil(refusedSpan / 2)
      successesToWiden = wasWidened ? 2 * successesToWiden : 1
      successCount = 0
    }
  }
  return pages.flat()
}

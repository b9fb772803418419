import { decodeEIP7708BurnLog, decodeEIP7708TransferLog, type Log } from '@ethereumjs/evm'
import type { DecodedLog, LabLog } from '../../schemas/lab.ts'
import { fromLibraryLog } from '../evm/libraryValues.ts'

/** The two log fields of a result, which are left out together when there are no logs. */
export function describeLogs(logs: readonly Log[] = []): { logs?: LabLog[]; decodedLogs?: DecodedLog[] } {
  if (logs.length === 0) return {}
  const decodedLogs = logs.map((log, index): DecodedLog => {
    const decoration = decorationOf(log)
    return { index, raw: fromLibraryLog(log), ...(decoration && { decoration }) }
  })
  return { logs: decodedLogs.map(({ raw }) => raw), decodedLogs }
}

function decorationOf(log: Log): DecodedLog['decoration'] {
  const [, , data] = log
  // Code installed at the system address can imitate these logs with data of any length.
  if (data.length !== 32) return undefined
  const transfer = decodeEIP7708TransferLog(log)
  if (transfer) return { kind: 'eth-transfer', from: transfer.from, to: transfer.to, valueWei: `${transfer.value}` }
  const burn = decodeEIP7708BurnLog(log)
  return burn && { kind: 'eth-burn', account: burn.account, valueWei: `${burn.value}` }
}

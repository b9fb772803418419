import type { EipSource, ForkId } from '../../schemas/lab.ts'

export type RunnableEip = Pick<EipSource, 'eip' | 'status' | 'specDate'> & {
  /** The oldest fork that has everything it builds on, apart from `needs`. */
  earliestFork: ForkId
  /** Every EIP of its own fork that it cannot run without, directly or not. */
  needs?: readonly number[]
}

/** The EIPs that a caller may add to a fork, in ascending order. */
export const RUNNABLE_EIPS: readonly RunnableEip[] = [
  { eip: 2780, status: 'Review', specDate: '2026-08-04', earliestFork: 'dencun', needs: [7708] },
  { eip: 7708, status: 'Review', specDate: '2026-07-10', earliestFork: 'dencun' },
  { eip: 7778, status: 'Draft', specDate: '2026-01-28', earliestFork: 'berlin' },
  { eip: 7843, status: 'Draft', specDate: '2026-01-20', earliestFork: 'dencun' },
  { eip: 7883, status: 'Final', earliestFork: 'berlin' },
  { eip: 7928, status: 'Review', specDate: '2026-07-09', earliestFork: 'pectra' },
  { eip: 7951, status: 'Final', earliestFork: 'berlin' },
  { eip: 7954, status: 'Draft', specDate: '2026-05-21', earliestFork: 'shapella' },
  { eip: 7976, status: 'Review', specDate: '2026-07-07', earliestFork: 'pectra' },
  { eip: 8024, status: 'Review', specDate: '2026-06-10', earliestFork: 'berlin' },
  {
    eip: 8037,
    status: 'Review',
    specDate: '2026-07-31',
    earliestFork: 'fusaka',
    // In EthereumJS it also counts block gas by 7778, meters calls in 7928's code, and without 8038 bills a slot twice.
    needs: [2780, 7708, 7778, 7928, 7976, 7981, 8038],
  },
  { eip: 8038, status: 'Review', specDate: '2026-08-04', earliestFork: 'berlin' },
]

/** Part of glamsterdam, where naming them is harmless, but not to be added to another fork. */
export const GLAMSTERDAM_ONLY_EIPS: readonly number[] = [7981, 8246]

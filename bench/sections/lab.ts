import { createBlock } from '@ethereumjs/block'
import { Common, Mainnet } from '@ethereumjs/common'
import { createLegacyTx } from '@ethereumjs/tx'
import { Account, createAddressFromString, hexToBytes } from '@ethereumjs/util'
import { createVM, runTx } from '@ethereumjs/vm'
import type { Hex } from '../../schemas/primitives.ts'
import { built } from '../doors.ts'
import { against, figure, median, type Section } from '../section.ts'

const ROUNDS = 3
const SELF = createAddressFromString(`0x${'b1'.padStart(40, '0')}`)
const CALLER = createAddressFromString(`0x${'b2'.padStart(40, '0')}`)

type Work = { title: string; hardfork: string; code: Hex; isTransaction?: true; calls: number; target: number }

/** 200,000 turns of a loop that squares and adds. */
const LOOP: Hex = '0x600362030d405b9080026007018001906001900380600657'
const WORKS: Record<string, Work> = {
  'lab-small': { title: 'Five opcodes', hardfork: 'amsterdam', code: '0x6009600260030100', calls: 200, target: 5 },
  'lab-store': {
    title: 'A transaction that stores',
    hardfork: 'amsterdam',
    code: '0x6009600555',
    isTransaction: true,
    calls: 200,
    target: 5,
  },
  'lab-loop': { title: 'A loop of 10M gas, Glamsterdam', hardfork: 'amsterdam', code: LOOP, calls: 1, target: 20 },
  'lab-berlin': { title: 'A loop of 10M gas, Berlin', hardfork: 'berlin', code: LOOP, calls: 1, target: 20 },
}
const GAS_LIMIT = 16_000_000n

/** A new VM for each call, which is how the Feel Your Protocol lab works. */
async function onStock({ hardfork, code, isTransaction }: Work): Promise<string> {
  const common = new Common({ chain: Mainnet, hardfork })
  const vm = await createVM({ common })
  await vm.stateManager.putAccount(CALLER, new Account(0n, 10n ** 18n))
  await vm.stateManager.putCode(SELF, hexToBytes(code))
  const call = { to: SELF, gasLimit: GAS_LIMIT }
  if (!isTransaction) return `${(await vm.evm.runCall({ ...call, caller: CALLER })).execResult.executionGasUsed}`
  const tx = createLegacyTx({ ...call, gasPrice: 10n }, { common, freeze: false })
  tx.getSenderAddress = () => CALLER
  const block = createBlock({ header: { gasLimit: GAS_LIMIT, baseFeePerGas: 1n } }, { common })
  return `${(await runTx(vm, { tx, block, skipHardForkValidation: true })).totalGasSpent}`
}

/** The median of calls made one after another. */
async function microsecondsOf(calls: number, call: () => Promise<unknown>): Promise<number> {
  const times: number[] = []
  while (times.length < calls) {
    const start = performance.now()
    await call()
    times.push(1000 * (performance.now() - start))
  }
  return median(times)
}

export default {
  title: 'A warm lab call through engine.run, with its ledger event and any trip to a worker, in median microseconds',
  columns: ['Work', 'Gas', 'tallystick', 'Fresh EthereumJS VM', 'Lead', 'Target'],
  names: Object.keys(WORKS),
  async *rows(picked) {
    const { engine, close } = await (await built()).createSandbox()
    for (const [, work] of Object.entries(WORKS).filter(([name]) => picked.includes(name))) {
      const { code, calls } = work
      const common = { fork: { baseHardfork: work.hardfork }, gasLimit: `${GAS_LIMIT}` }
      const ours = () =>
        work.isTransaction
          ? engine.run({ action: 'run_transaction', from: `${CALLER}`, to: `${SELF}`, code, ...common })
          : engine.run({ action: 'run_bytecode', bytecode: code, ...common })
      const { gasUsed } = await ours()
      if (gasUsed !== (await onStock(work))) throw new Error(`${work.title}: the two used different gas.`)
      await microsecondsOf(10 * calls, ours)
      const rounds: [number, number][] = []
      while (rounds.length < ROUNDS)
        rounds.push([await microsecondsOf(calls, ours), await microsecondsOf(calls, () => onStock(work))])
      const [oursUs, stockUs] = [median(rounds.map(([us]) => us)), median(rounds.map(([, us]) => us))]
      yield [
        work.title,
        figure(Number(gasUsed)),
        figure(oursUs),
        figure(stockUs),
        ...against(stockUs / oursUs, work.target),
      ]
    }
    await close()
  },
} satisfies Section

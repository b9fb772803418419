import { pad, toHex } from 'viem'
import { createChain, type Provider } from '../../adapters/index.ts'
import { TEST_ACCOUNTS } from '../../engine/chain/accounts.ts'
import { type CompilerStats, compilerStats } from '../../engine/evm/compiler/stats.ts'
import { type Request, send } from '../../property-tests/solidity.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { median } from '../section.ts'

const from = TEST_ACCOUNTS[0] as Hex
const MAX_CODE_BYTES = 24_576

const addressOf = (index: number): Hex => pad(toHex(0x100000 + index), { size: 20 })

const peakMegabytes = (): number => process.resourceUsage().maxRSS / 1024

async function microseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now()
  await work()
  return 1000 * (performance.now() - start)
}

/** Token transfers, each in its own block and to a new holder. The speeds are medians of a thousand. */
export async function longChain(setup: Request[], transfer: Request, count: number) {
  async function run(length: number): Promise<number[]> {
    const chain = await createChain()
    for (const request of setup) await send(chain, request)
    const timings: number[] = []
    for (let index = 0; index < length; index++) {
      const data = `${transfer.data?.slice(0, 10)}${pad(addressOf(index)).slice(2)}${pad('0x1').slice(2)}` as Hex
      timings.push(await microseconds(() => send(chain, { ...transfer, data })))
    }
    return timings
  }
  // On another chain first, or the first thousand would be slow for want of warming up.
  await run(5000)
  const timings = await run(count)
  return { first: median(timings.slice(0, 1000)), last: median(timings.slice(-1000)), peakMegabytes: peakMegabytes() }
}

/** Microseconds for a snapshot, one write and a revert, on chains that hold these numbers of slots. */
export async function snapshots(slotCounts: number[]): Promise<number[]> {
  const write = (chain: Provider, slot: number) =>
    chain.request({ method: 'anvil_setStorageAt', params: [addressOf(0), toHex(slot), '0x1'] })
  const subjects = []
  for (const count of slotCounts) {
    const chain = await createChain()
    for (let slot = 0; slot < count; slot++) await write(chain, slot)
    subjects.push({ chain, timings: [] as number[] })
  }
  for (let round = 0; round < 20_000; round++) {
    for (const { chain, timings } of subjects) {
      const trial = async () => {
        const id = await chain.request({ method: 'evm_snapshot' })
        await write(chain, round % 100)
        await chain.request({ method: 'evm_revert', params: [id] })
      }
      timings.push(await microseconds(trial))
    }
  }
  return subjects.map(({ timings }) => median(timings))
}

async function runCode(chain: Provider, to: Hex, code: string): Promise<number> {
  await chain.request({ method: 'anvil_setCode', params: [to, `0x${code}`] })
  return microseconds(() => chain.request({ method: 'eth_call', params: [{ from, to }] }))
}

/** Runs `body` so many times, with the count on the stack. */
const looping = (body: string, rounds: number): string =>
  `61${toHex(rounds, { size: 2 }).slice(2)}5b${body}600190038060035700`

/** Each contract differs from the rest and runs long enough to be compiled. */
export async function manyContracts(count: number): Promise<CompilerStats & { peakMegabytes: number }> {
  const chain = await createChain()
  for (let index = 0; index < count; index++) {
    await runCode(chain, addressOf(index), looping(`62${toHex(index, { size: 3 }).slice(2)}810250`, 400))
  }
  return { ...compilerStats(), peakMegabytes: peakMegabytes() }
}

/** Pieces that leave the stack as it was, chosen to be costly to compile. */
const PIECES = {
  'jump targets': '5b',
  multiplications: '80800250',
  divisions: '8080800950',
  hashes: '60205f2050',
  'storage reads': '5f5450',
  'computed jumps': '58600501565b',
}

/** The longest that one call takes, of several to a contract of the largest size, and the piece it was made of. */
export async function longestStall(): Promise<{ milliseconds: number; piece: string }> {
  const chain = await createChain()
  let longest = { milliseconds: 0, piece: '' }
  for (const [piece, opcodes] of Object.entries(PIECES)) {
    const body = opcodes.repeat(Math.floor((MAX_CODE_BYTES - 16) / (opcodes.length / 2)))
    for (let call = 0; call < 4; call++) {
      const milliseconds = (await runCode(chain, addressOf(0), looping(body, 8))) / 1000
      if (milliseconds > longest.milliseconds) longest = { milliseconds, piece }
    }
  }
  return longest
}

import { execFileSync } from 'node:child_process'
import { TEST_ACCOUNTS } from '../../engine/chain/accounts.ts'
import { anvilBinary } from '../../property-tests/fork/anvil.ts'
import { freePort } from '../../property-tests/freePort.ts'
import { installEdr } from '../installEdr.ts'
import { against, figure, median, type Section } from '../section.ts'

const RUNS = 9
const transaction = JSON.stringify({ from: TEST_ACCOUNTS[0], to: TEST_ACCOUNTS[1], value: '0x1', gas: '0x5208' })

/** Prints how long the process had lived when the receipt arrived. */
const FIRST_RECEIPT = `
  const hash = await provider.request({ method: 'eth_sendTransaction', params: [${transaction}] })
  let receipt
  while (!receipt) receipt = await provider.request({ method: 'eth_getTransactionReceipt', params: [hash] })
  console.log(receipt.status === '0x1' ? performance.now() : NaN)`

const onAnvil = (port: number): string => `
  const anvil = (await import('node:child_process')).spawn(${JSON.stringify(anvilBinary())}, ['--silent', '--port', '${port}'])
  process.on('exit', () => anvil.kill())
  const { createClient, http } = await import('viem')
  const provider = createClient({ transport: http('http://127.0.0.1:${port}', { retryCount: 0 }) })
  while (!(await provider.request({ method: 'eth_chainId' }).catch(() => false)) && performance.now() < 30_000);`

function time(opening: string): number {
  const script = `${opening}\n${FIRST_RECEIPT}\nprocess.exit()`
  return Number(execFileSync(process.execPath, ['--input-type=module', '--eval', script]))
}

export default {
  title: 'From a new process to the first receipt, in milliseconds',
  columns: ['Work', 'tallystick', 'EDR', 'Anvil through viem', 'Lead over Anvil', 'Target'],
  names: ['start'],
  async *rows() {
    const edrModule = import.meta.resolve('../peers/edr.ts')
    const ours = "const provider = await (await import('./dist/index.js')).createChain()"
    const edr = `const provider = await (await import('${edrModule}')).openEdr(${JSON.stringify(installEdr())}, 30_000_000n)`
    const runs: number[][] = []
    while (runs.length < RUNS) runs.push([ours, edr, onAnvil(await freePort())].map(time))
    const medians = [0, 1, 2].map((engine) => median(runs.map((run) => run[engine] ?? Number.NaN)))
    const [oursMs = 0, , anvilMs = 0] = medians
    yield ['Start, send ETH, read the receipt', ...medians.map(figure), ...against(anvilMs / oursMs, 1)]
  },
} satisfies Section

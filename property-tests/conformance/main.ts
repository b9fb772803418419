import { readFileSync } from 'node:fs'
import { gunzipSync } from 'node:zlib'
import { compilerStats } from '../../engine/evm/compiler/stats.ts'
import { checkCase, type StateTest } from './stateTest.ts'

const [file, pattern = ''] = process.argv.slice(2)
if (!file) {
  console.error('Usage: npm run conformance -- FILE [NAME_PATTERN]')
  console.error('FILE holds filled state tests, as JSON keyed by name or one a line in .jsonl, gzipped or not.')
  process.exit(2)
}

function* testsIn(path: string): Generator<StateTest> {
  const bytes = readFileSync(path)
  const text = (path.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString()
  if (/\.jsonl(\.gz)?$/.test(path)) {
    for (const line of text.split('\n')) if (line.trim()) yield JSON.parse(line)
  } else {
    for (const [name, test] of Object.entries<StateTest>(JSON.parse(text))) yield { ...test, name }
  }
}

let [passed, failed] = [0, 0]
for (const test of testsIn(file)) {
  if (!new RegExp(pattern).test(test.name)) continue
  for (const [fork, cases] of Object.entries(test.post)) {
    for (const [index, expected] of cases.entries()) {
      const faults = {
        interpreted: await checkCase(test, fork, expected, 'never'),
        compiled: await checkCase(test, fork, expected, 'always'),
      }
      const found = Object.entries(faults).filter(([, fault]) => fault)
      for (const [mode, fault] of found) console.log(`FAIL ${test.name} ${fork} #${index} ${mode}: ${fault}`)
      if (found.length > 0) failed++
      else passed++
    }
  }
}

const { framesRunCompiled, contractsCompiled } = compilerStats()
console.log(
  `Each case ran interpreted and compiled: ${framesRunCompiled} frames of ${contractsCompiled} contracts ran compiled.`,
)
console.log(`${passed} passed, ${failed} failed`)
process.exitCode = failed > 0 || passed === 0 ? 1 : 0

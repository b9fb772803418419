import { createInterface } from 'node:readline'
import { live } from './histories.ts'

// Another process: for each history on its input, it prints the head of the ledger.
for await (const line of createInterface({ input: process.stdin })) {
  console.log((await (await live(JSON.parse(line))).engine.head()).hash)
}

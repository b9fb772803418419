import assert from 'node:assert/strict'
import { keepAliveClient } from '../peers/keepAlive.ts'
import { anvilStage, loanReadyToRoll, type Stage, sandboxStage } from '../stage.ts'

let stage: Stage

export async function open(anvilUrl?: string): Promise<void> {
  stage = await (anvilUrl ? anvilStage(keepAliveClient(anvilUrl)) : sandboxStage())
}

/** Milliseconds for one loan's whole life. */
export async function live(): Promise<number> {
  const { engine } = stage
  const start = performance.now()
  const rolled = await engine.run({ action: 'roll', ...(await loanReadyToRoll(stage)) })
  assert(rolled.loan, 'The roll made no loan.')
  await engine.run({ action: 'reclaim', ...rolled.loan })
  const elapsedMs = performance.now() - start
  assert.equal((await engine.read({ action: 'loan', ...rolled.loan })).state, 'REPAID')
  return elapsedMs
}

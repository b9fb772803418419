import { Agent } from 'node:http'
import { setTimeout as delay } from 'node:timers/promises'
import { ENDLESS, outcomeOf, type Reply, send, toolCall } from './served.ts'

export const CLIENTS = 64

/** One turn of a client. It gives `result`, a refusal's code, or `left`, and throws on anything else. */
export type Habit = (post: (body: string | Buffer, signal?: AbortSignal) => Promise<Reply>) => Promise<string>

export function judge(reply: Reply, isRight: (result: Record<string, unknown>) => boolean): string {
  const { code, result, text } = outcomeOf(reply)
  if (result ? isRight(result) : code) return code ?? 'result'
  throw new Error(`Neither the right result nor a coded refusal: ${reply.status} ${text.slice(0, 200)}`)
}

let turns = 0

/** No two calls are alike, so a reply that went to the wrong client would show. */
export const small: Habit = async (post) => {
  const own = (++turns).toString(16)
  const reply = await post(toolCall('run_bytecode', { bytecode: `0x63${own.padStart(8, '0')}` }))
  return judge(reply, ({ finalStack }) => `${finalStack}` === `0x${own}`)
}

export const endless: Habit = async (post) => judge(await post(toolCall('run_bytecode', ENDLESS)), () => true)

/** Starts an endless program, hangs up, and stays away for a while. */
export const leaving =
  (stayMs: number, awayMs: number): Habit =>
  async (post) => {
    const signal = AbortSignal.timeout(stayMs)
    const outcome = await endless((body) => post(body, signal)).catch((error) =>
      signal.aborted ? 'left' : Promise.reject(error),
    )
    await delay(awayMs)
    return outcome
  }

/** All the clients call at once, each again as soon as it has its answer, and those without a habit make small calls. */
export async function load(
  mcpUrl: string,
  habits: Habit[],
  goesOn: (turn: number) => boolean,
): Promise<Record<string, number>> {
  const agent = new Agent({ keepAlive: true })
  const outcomes: Record<string, number> = {}
  async function client(habit: Habit): Promise<void> {
    for (let turn = 0; goesOn(turn); turn++) {
      const outcome = await habit((body, signal) => send(mcpUrl, { agent, signal }, body))
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1
    }
  }
  const clients = Array.from({ length: CLIENTS }, (_, index) => client(habits[index] ?? small))
  await Promise.all(clients).finally(() => agent.destroy())
  return outcomes
}

import { z } from 'zod'
import type { Sandbox } from '../../fixtures/createSandbox.ts'
import { parse } from '../../schemas/parse.ts'
import { Address, AmountText, Quantity } from '../../schemas/primitives.ts'
import { briefSchema } from './briefSchema.ts'
import type { ServedTool } from './tools.ts'

/** The sandbox's controls. Each answers with the time, which any change to the world moves on. */
export function sandboxTools(open: () => Promise<Sandbox>): ServedTool[] {
  function tool<Shape extends z.ZodRawShape>(
    [name, title, description]: [string, string, string],
    shape: Shape,
    act: (sandbox: Sandbox, input: z.output<z.ZodObject<Shape>>) => Promise<unknown>,
  ): ServedTool {
    const input = z.strictObject(shape)
    const annotations = { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: false }
    return {
      toolset: 'sandbox',
      listing: { name, title, description, inputSchema: briefSchema(input), annotations },
      async call(fields) {
        const sandbox = await open()
        const result = await act(sandbox, parse('The input', input, fields))
        return { network: sandbox.network.name, ...Object(result), now: sandbox.clock.now() }
      },
    }
  }

  return [
    tool(
      [
        'sandbox_advance_time',
        'Move time on',
        "Moves the sandbox's clock on. The keeper does what falls due on the way.",
      ],
      { duration: z.union([z.int().nonnegative(), z.string()]).describe('Seconds, or text such as "6 days".') },
      (sandbox, { duration }) => sandbox.advanceTime(duration),
    ),
    tool(
      ['sandbox_set_price', 'Set a price', 'Sets the price that quotes, pools and sales use. It closes no loan.'],
      {
        token: z.string().describe('A symbol or address.'),
        price: AmountText.describe('For one whole token: "170 USDG".'),
      },
      (sandbox, { token, price }) => sandbox.setPrice(token, price),
    ),
    tool(
      ['sandbox_faucet', 'Get test tokens', 'Gives more USDG, WETH, SPY, NVDA, GLD and ETH.'],
      { to: Address.optional().describe("Default: the agent's wallet.") },
      (sandbox, { to }) => sandbox.faucet(to),
    ),
    tool(
      [
        'sandbox_keeper',
        'Hold or release the keeper',
        "While gage's keeper is held, no listing is funded and no standing roll is made.",
      ],
      { state: z.enum(['hold', 'release']) },
      (sandbox, { state }) => sandbox.keeper[state](),
    ),
    tool(
      ['sandbox_snapshot', 'Take a snapshot', 'Marks this moment, and gives an id for sandbox_revert.'],
      {},
      async (sandbox) => ({ id: await sandbox.snapshot() }),
    ),
    tool(
      ['sandbox_revert', 'Go back to a snapshot', 'Rewinds the chain, the clock and the limits to a snapshot.'],
      { id: Quantity.describe('From sandbox_snapshot.') },
      (sandbox, { id }) => sandbox.revert(id),
    ),
  ]
}

import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { view } from '../fixtures/world/calls.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { sum } from '../planner/amount.ts'
import { coreAt } from '../planner/gage/market.ts'
import { decodeHeader } from '../schemas/x402.ts'
import { aLoan, crashing, engineOn } from './rig.ts'
import { assertProperty } from './seeded.ts'

const LIMITS = { borrow: 120_000_000n, pay: 3000n }
const policy = { borrow: { perDay: `${LIMITS.borrow}` }, pay: { perDay: `${LIMITS.pay}`, duplicateWindowSeconds: 0 } }

const sandbox = await createSandbox()
const borrow = fc
  .integer({ min: 30, max: 70 })
  .map((usdg) => ({ ...aLoan, principal: `${usdg} USDG`, cap: `${usdg + 1} USDG` }))
const aProcess = fc.record({
  intents: fc.array(fc.oneof(borrow, fc.constant({ action: 'pay', url: sandbox.sellerUrl })), {
    minLength: 2,
    maxLength: 4,
  }),
  crash: fc.option(fc.tuple(fc.integer({ min: 1, max: 12 }), fc.constantFrom('before', 'after')), { freq: 2 }),
  clockSkew: fc.constantFrom(0, 0, -45, 120),
  isSellerRude: fc.boolean(),
})

test('P4: no ordering of calls, processes or crashes exceeds a limit', async () => {
  const start = await sandbox.snapshot()
  const core = coreAt(sandbox.world.generations[0].core)
  const codes = new Set()

  await assertProperty(
    fc.property(fc.scheduler(), fc.array(aProcess, { minLength: 2, maxLength: 4 }), async (scheduler, processes) => {
      await sandbox.revert(start)
      const shared = memoryStore()
      await engineOn(sandbox, { ledger: shared })
      const turn = () => scheduler.schedule(Promise.resolve())
      /** Every signature that left a process can be spent, whatever the seller said. */
      const authorized = new Map()

      async function live({ intents, crash, clockSkew, isSellerRude }) {
        const store = { ...shared, append: (rows) => turn().then(() => shared.append(rows)) }
        const engine = await engineOn(sandbox, {
          policy,
          ledger: crash ? crashing(store, ...crash) : store,
          clock: {
            ...sandbox.clock,
            now: () => sandbox.clock.now() + clockSkew,
            sleep: (ms) => turn().then(() => sandbox.clock.sleep(ms)),
          },
          async fetch(url, init) {
            await turn()
            const { authorization } =
              decodeHeader(new Headers(init.headers).get('payment-signature') ?? '')?.payload ?? {}
            if (authorization) authorized.set(authorization.nonce, authorization.value)
            return authorization && isSellerRude ? new Response('', { status: 500 }) : sandbox.fetch(url, init)
          },
        })
        await Promise.all(
          intents.map((intent) => engine.run(intent, { timeoutMs: 40_000 }).catch(({ code }) => codes.add(code))),
        )
      }
      await scheduler.waitFor(Promise.allSettled(processes.map(live)))
      // A restart sends whatever was signed and not yet sent.
      await engineOn(sandbox, { ledger: shared })

      const ids = Array.from({ length: Number(await view(sandbox.provider, core.loanCount())) }, (_, index) =>
        BigInt(index + 1),
      )
      const loans = await Promise.all(ids.map((id) => view(sandbox.provider, core.getLoan(id))))
      expect(sum(loans.map(({ principal }) => principal))).toBeLessThanOrEqual(LIMITS.borrow)
      expect(sum(authorized.values())).toBeLessThanOrEqual(LIMITS.pay)
      expect((await replay(shared)).error).toBeNull()
    }),
    { numRuns: 25 },
  )
  expect([...codes]).toContain('SPEND_LIMIT_DAY')
})

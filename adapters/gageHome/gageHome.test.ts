import { chmodSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { aLoan, engineOn, scratchFile } from '../../property-tests/rig.ts'
import { replay } from '../audit.ts'
import { findKey, keyPath, makeKey } from './keys.ts'

const KEY = `0x${'11'.repeat(32)}`
const ADDRESS = '0x19E7E376E7C213B7E7e7e46cc70A5dD086DAff2A'

let home
beforeEach(() => {
  home = scratchFile('gage')
  for (const [name, value] of Object.entries({ GAGE_HOME: home, GAGE_PRIVATE_KEY: '', GAGE_PRIVATE_KEY_FILE: '' }))
    vi.stubEnv(name, value)
})
afterEach(() => vi.unstubAllEnvs())

function keyFile(text, mode = 0o600) {
  const file = scratchFile('key')
  writeFileSync(file, text, { mode })
  return file
}

describe('the key', () => {
  test('is made once, for its owner alone, even by two at a time', async () => {
    expect(await findKey(4663)).toBeUndefined()
    const [first, second] = await Promise.all([makeKey(4663), makeKey(4663)])
    expect([second.account.address, (await findKey(4663)).account.address]).toEqual([
      first.account.address,
      first.account.address,
    ])
    expect([first.isNew, second.isNew].sort()).toEqual([false, true])
    expect(readFileSync(`${home}/agent-4663.key`, 'utf8')).toMatch(/^0x[0-9a-f]{64}\n$/)
    expect([home, keyPath(4663)].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600])
  })

  test.each([
    ['that others can read', () => chmodSync(keyPath(1), 0o640)],
    ['in a folder that others can write to', () => chmodSync(home, 0o777)],
  ])('%s is neither used nor replaced', async (_, expose) => {
    await makeKey(1)
    const before = readFileSync(keyPath(1), 'utf8')
    expose()
    for (const use of [findKey, makeKey]) await expect(use(1)).rejects.toMatchObject({ code: 'KEY_FILE_UNSAFE' })
    expect(readFileSync(keyPath(1), 'utf8')).toBe(before)
  })

  test('cannot be planted through a link', async () => {
    mkdirSync(home, { mode: 0o700 })
    symlinkSync(keyFile(KEY), keyPath(1))
    for (const use of [findKey, makeKey]) await expect(use(1)).rejects.toMatchObject({ code: 'KEY_FILE_UNSAFE' })
  })

  test('comes from the named file first, then the variable, which leaves the environment either way', async () => {
    await makeKey(1)
    vi.stubEnv('GAGE_PRIVATE_KEY', ` ${KEY}\n`)
    expect((await findKey(1)).account.address).toBe(ADDRESS)
    vi.stubEnv('GAGE_PRIVATE_KEY', `0x${'22'.repeat(32)}`)
    vi.stubEnv('GAGE_PRIVATE_KEY_FILE', keyFile(`\uFEFF${KEY}\r\n`, 0o644))
    expect(await findKey(1)).toMatchObject({
      account: { address: ADDRESS },
      warning: expect.stringContaining('mode 600'),
    })
    expect(process.env.GAGE_PRIVATE_KEY).toBeUndefined()
  })

  test.each([
    ['GAGE_PRIVATE_KEY', KEY.slice(2), 'INVALID_KEY'],
    ['GAGE_PRIVATE_KEY', `0x${'ff'.repeat(32)}`, 'INVALID_KEY'],
    ['GAGE_PRIVATE_KEY_FILE', KEY, 'KEY_FILE_UNREADABLE'],
  ])('that is wrong in %s is refused, with no fallback, and never printed', async (variable, value, code) => {
    await makeKey(1)
    vi.stubEnv(variable, value)
    const error = await findKey(1).catch((thrown) => thrown)
    expect(error.code).toBe(code)
    expect(error.stack).not.toContain(value.slice(2, 12))
  })
})

describe("gage-mcp's holds", async () => {
  const sandbox = await createSandbox()
  const folder = () => `${home}/limits/31337-${sandbox.wallet.toLowerCase()}`
  const open = () => engineOn(sandbox, { outsideHolds: undefined })

  test('count against the day until they lapse, and replay needs them no more', async () => {
    const now = sandbox.clock.now()
    mkdirSync(folder(), { recursive: true, mode: 0o700 })
    const names = [
      `${now - 86_000}-borrow-200000000-42-9f3a01bc.hold`,
      `${now - 86_400}-borrow-7-42-00.hold`,
      `${now}-deposit-5-42-00.hold`,
      'notes.txt',
    ]
    for (const name of names) writeFileSync(`${folder()}/${name}`, '')
    const engine = await open()
    expect(await engine.read({ action: 'limits' })).toMatchObject({
      borrow: { perAction: '100000000', per24Hours: '250000000', used: '200000000', left: '50000000' },
      deposit: { used: '5' },
    })
    await expect(engine.run(aLoan)).rejects.toMatchObject({ code: 'SPEND_LIMIT_DAY' })
    await sandbox.advanceTime(400)
    expect((await engine.run(aLoan)).status).toBe('done')
    vi.stubEnv('GAGE_HOME', `${home}/nowhere`)
    expect(await replay(engine.ledger)).toMatchObject({ ok: true, derived: 2 })
  })

  test('that cannot be trusted or read stop borrowing, and not collecting', async () => {
    mkdirSync(`${home}/limits`, { recursive: true })
    writeFileSync(folder(), '')
    await expect((await open()).run(aLoan)).rejects.toMatchObject({ code: 'LIMITS_UNREADABLE' })
    rmSync(folder())
    mkdirSync(folder(), { recursive: true })
    chmodSync(folder(), 0o777)
    await expect((await open()).run(aLoan)).rejects.toMatchObject({ code: 'LIMITS_UNSAFE' })
    expect((await (await open()).run({ action: 'collect' })).error).toBeNull()
  })
})

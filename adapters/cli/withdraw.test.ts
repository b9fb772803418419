import { expect, test } from 'vitest'
import { tallystick } from '../../property-tests/cli.ts'
import { scratchFile } from '../../property-tests/rig.ts'

test('an empty --token, as an unset shell variable gives, is not taken for every token', async () => {
  const flags = ['--ledger', scratchFile('sandbox.sqlite'), '--to', `0x${'12'.repeat(20)}`, '--yes']
  expect(await tallystick(['withdraw', ...flags, '--token', '', '--amount', '25 USDG'])).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('token: '),
  })
})

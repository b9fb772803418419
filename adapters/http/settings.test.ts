import { availableParallelism } from 'node:os'
import { expect, test } from 'vitest'
import { chooseSettings } from './settings.ts'

test('by default it is on loopback, with a worker for each core and no metrics', () => {
  expect(chooseSettings({}, { MCP_HTTP_HOST: '', MCP_METRICS_DB: ' ' })).toEqual({
    host: '127.0.0.1',
    port: 3000,
    allowedHosts: ['localhost', '127.0.0.1', '[::1]'],
    limits: { threads: availableParallelism(), queuedCalls: 64, timeoutMs: 15_000 },
  })
})

test('a flag wins over its variable, and host names are read as people write them', () => {
  const variables = {
    MCP_HTTP_HOST: '::',
    MCP_HTTP_PORT: '80',
    MCP_ALLOWED_HOSTS: 'Lab.Example.com:8443, https://b.example/mcp,::1,',
    MCP_METRICS_DB: 'usage.sqlite',
    MCP_METRICS_PEPPER: 'salt',
  }
  expect(chooseSettings({ port: '81' }, variables)).toMatchObject({
    host: '::',
    port: 81,
    allowedHosts: ['lab.example.com', 'b.example', '[::1]'],
    metrics: { file: 'usage.sqlite', pepper: 'salt', port: 3001 },
  })
})

test('the address that it is bound to is allowed, but binding to all allows no more names', () => {
  expect(chooseSettings({ host: '10.1.2.3' }, {}).allowedHosts).toContain('10.1.2.3')
  expect(chooseSettings({ host: '0.0.0.0' }, {}).allowedHosts).toEqual(chooseSettings({}, {}).allowedHosts)
})

test.each([
  [{}, { MCP_HTTP_PORT: '70000' }, 'MCP_HTTP_PORT is not valid (expected a whole number from 0 to 65535)'],
  [{}, { MCP_ALLOWED_HOSTS: 'a,*' }, 'MCP_ALLOWED_HOSTS is not valid ([1]: expected a host name'],
  [{ host: '' }, {}, '--host is not valid (expected a host name'],
  [{ timeout: '16' }, {}, '--timeout is not valid (expected a whole number from 1 to 15)'],
])('a bad setting is named: %o %o', (flags, variables, message) => {
  expect(() => chooseSettings(flags, variables)).toThrow(message)
})

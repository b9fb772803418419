import { availableParallelism } from 'node:os'
import { z } from 'zod'
import { CALL_BOUNDS } from '../../engine/lab/ceilings.ts'
import { parse } from '../../schemas/parse.ts'
import { hostnameOf, LOOPBACK_NAMES } from './hosts.ts'
import { inUrl } from './listen.ts'
import type { LabLimits } from './mcpThread.ts'

const QUEUED_CALLS = 64
const EVERY_ADDRESS = ['0.0.0.0', '[::]']

export type ServeFlags = Partial<Record<'host' | 'port' | 'dashboardPort' | 'workers' | 'queue' | 'timeout', string>>

export type MetricsSettings = { file: string; pepper?: string; port: number }
export type ServeSettings = {
  host: string
  port: number
  allowedHosts: string[]
  limits: LabLimits
  metrics?: MetricsSettings
}

function whole(least: number, most: number) {
  const expected = `expected a whole number from ${least} to ${most}`
  return z.string().regex(/^\d+$/, expected).transform(Number).pipe(z.number().min(least, expected).max(most, expected))
}

export const Port = whole(0, 65_535)
const Hostname = z
  .string()
  .transform((text) => hostnameOf(inUrl(text)) ?? '')
  .pipe(z.string().regex(/^[^*]+$/, 'expected a host name or an IP address, with no wildcard'))
const Hostnames = z
  .string()
  .transform((list) => list.split(/[\s,]+/).filter(Boolean))
  .pipe(z.array(Hostname).min(1, 'expected host names with commas between them'))

/** A flag wins over its variable, and an empty variable is an unset one. */
export function chooseSettings(flags: ServeFlags, variables: NodeJS.ProcessEnv): ServeSettings {
  function first<Value>(schema: z.ZodType<Value>, ...sources: [name: string, text?: string][]): Value | undefined {
    const [name, text] = sources.find(([, given]) => given !== undefined) ?? []
    return name === undefined ? undefined : parse(name, schema, text)
  }
  const variable = (name: string): [string, string?] => [name, variables[name]?.trim() || undefined]

  const host = first(Hostname, ['--host', flags.host], variable('MCP_HTTP_HOST')) ?? '127.0.0.1'
  const ownNames = new Set(EVERY_ADDRESS.includes(host) ? LOOPBACK_NAMES : [...LOOPBACK_NAMES, host])
  const file = first(z.string(), variable('MCP_METRICS_DB'))
  const dashboardPort = first(Port, ['--dashboard-port', flags.dashboardPort], variable('MCP_METRICS_PORT')) ?? 3001
  const mostSeconds = CALL_BOUNDS.timeoutMs / 1000
  return {
    host: host.replace(/^\[|\]$/g, ''),
    port: first(Port, ['--port', flags.port], variable('MCP_HTTP_PORT')) ?? 3000,
    allowedHosts: first(Hostnames, variable('MCP_ALLOWED_HOSTS')) ?? [...ownNames],
    limits: {
      threads: first(whole(1, 256), ['--workers', flags.workers]) ?? availableParallelism(),
      queuedCalls: first(whole(0, CALL_BOUNDS.queuedCalls), ['--queue', flags.queue]) ?? QUEUED_CALLS,
      timeoutMs: 1000 * (first(whole(1, mostSeconds), ['--timeout', flags.timeout]) ?? mostSeconds),
    },
    metrics: file
      ? { file, pepper: first(z.string(), variable('MCP_METRICS_PEPPER')), port: dashboardPort }
      : undefined,
  }
}

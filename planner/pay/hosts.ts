import type { Policy } from '../../schemas/policy.ts'
import { refusal } from '../refusals.ts'

const LOOPBACK = /^(?:127\.0\.0\.1|\[::1\]|(?:.+\.)?localhost)$/

/** An entry admits one host and port: no subdomains, and no plain HTTP beyond this machine unless it says so. */
export function checkHost(url: string, { pay: { hosts } }: Policy): void {
  if (!hosts) return
  const { protocol, host, hostname } = new URL(url)
  const origin = `${protocol}//${host}`
  const isSecure = protocol !== 'http:' || LOOPBACK.test(hostname)
  if (hosts.includes(origin) || (isSecure && hosts.includes(host))) return
  throw refusal('HOST_NOT_ALLOWED', { host: isSecure ? host : origin })
}

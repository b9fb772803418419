import { execSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

/** Installs EDR under `bench/peers` unless it is there, and returns the path to load it from. */
export function installEdr(): string {
  const cwd = fileURLToPath(new URL('peers/', import.meta.url))
  const modulePath = `${cwd}node_modules/@nomicfoundation/edr`
  if (!existsSync(modulePath)) execSync('npm install --no-package-lock --ignore-scripts --loglevel error', { cwd })
  return modulePath
}

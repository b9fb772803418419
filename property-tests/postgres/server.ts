import { type ChildProcess, execFileSync, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import { freePort } from '../freePort.ts'

const DEBIAN = '/usr/lib/postgresql'
const START_MS = 60_000

export type Server = {
  /** The URL of a new, empty database. */
  newDatabase(options?: string): Promise<string>
  /** Only for a server of our own. A crash skips the shutdown checkpoint, so the next start recovers from the WAL. */
  restart?(how: 'cleanly' | 'crash'): Promise<void>
  stop(): Promise<void>
}

export async function sql(url: string, text: string): Promise<pg.QueryResultRow[]> {
  const client = new pg.Client(url).on('error', () => {})
  await client.connect()
  return (await client.query(text).finally(() => client.end())).rows
}

/** The folder of the installed `initdb` and `postgres`, if there is one. */
function binaries(): string | undefined {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : []
  const folders = [
    ...`${process.env.PATH}`.split(delimiter),
    ...versions.map((version) => join(DEBIAN, version, 'bin')),
  ]
  return folders.find((folder) => ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))))
}

export const hasServer = (): boolean => Boolean(process.env.DATABASE_URL || binaries())

/** The server at `DATABASE_URL`, where only databases of our own are touched, or else a throw-away one on loopback. */
export async function startServer(): Promise<Server> {
  const own = process.env.DATABASE_URL ? undefined : await throwAway()
  const url = own?.url ?? `${process.env.DATABASE_URL}`
  const made: string[] = []
  return {
    async newDatabase(options = '') {
      const name = `tallystick_test_${randomUUID().slice(0, 8)}`
      await sql(url, `CREATE DATABASE ${name} ${options}`)
      made.push(name)
      return Object.assign(new URL(url), { pathname: name }).href
    },
    restart: own?.restart,
    async stop() {
      if (own) return own.stop()
      for (const name of made) await sql(url, `DROP DATABASE ${name} WITH (FORCE)`)
    },
  }
}

async function throwAway() {
  const bin = binaries()
  if (!bin) throw new Error('PostgreSQL is not installed. Install it (apt-get install postgresql) or set DATABASE_URL.')
  const folder = mkdtempSync(join(tmpdir(), 'tallystick-postgres-'))
  const [data, passwordFile, password] = [join(folder, 'data'), join(folder, 'password'), randomUUID()]
  // PostgreSQL refuses to run as root.
  const idOf = (flag: string): number => Number(execFileSync('id', [flag, 'postgres']))
  const user = process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined
  if (user) chownSync(folder, user.uid, user.gid)
  writeFileSync(passwordFile, password, { mode: 0o644 })
  const options = { ...user, cwd: folder }
  const settings = ['--username=tallystick', '--auth=scram-sha-256', '--encoding=UTF8', '--locale=C', '--no-sync']
  execFileSync(join(bin, 'initdb'), [`--pgdata=${data}`, `--pwfile=${passwordFile}`, ...settings], options)

  const port = await freePort()
  const url = `postgres://tallystick:${password}@127.0.0.1:${port}/postgres`
  let server: ChildProcess
  const abandon = (): void => void server.kill('SIGQUIT')
  process.on('exit', abandon)

  async function start(): Promise<void> {
    const args = ['-D', data, '-h', '127.0.0.1', '-p', `${port}`, '-k', '']
    server = spawn(join(`${bin}`, 'postgres'), args, { ...options, stdio: 'ignore' })
    for (const giveUpAt = performance.now() + START_MS; ; await sleep(50)) {
      try {
        return void (await sql(url, 'SELECT'))
      } catch (error) {
        if (server.exitCode !== null || performance.now() > giveUpAt) throw error
      }
    }
  }
  async function halt(signal: NodeJS.Signals): Promise<void> {
    if (server.kill(signal)) await once(server, 'exit')
  }

  await start()
  return {
    url,
    restart: (how: 'cleanly' | 'crash') => halt(how === 'crash' ? 'SIGQUIT' : 'SIGINT').then(start),
    async stop() {
      await halt('SIGQUIT')
      process.off('exit', abandon)
      rmSync(folder, { recursive: true })
    },
  }
}

import { randomUUID } from 'node:crypto'
import { constants, type Stats } from 'node:fs'
import { link, mkdir, open, rm, stat, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { LocalAccount } from 'viem'
import { generatePrivateKey } from 'viem/accounts'
import { localAccount } from '../../engine/localAccount.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { GROUP_AND_OTHERS, gageHome, isPrivate } from './home.ts'

/** A key is 66 characters. Anything much longer is some other file. */
const MAX_KEY_FILE_BYTES = 4096

/** `source` is a path, or a variable's name. */
export type Key = { account: LocalAccount; source: string; warning?: string }

export const keyPath = (chainId: number): string => join(gageHome(), `agent-${chainId}.key`)

/** The agent's key: from `GAGE_PRIVATE_KEY_FILE`, else `GAGE_PRIVATE_KEY`, else the file that `init` made, else none. */
export async function findKey(chainId: number): Promise<Key | undefined> {
  const { GAGE_PRIVATE_KEY_FILE: file, GAGE_PRIVATE_KEY: text } = process.env
  // Workers and child processes inherit the environment.
  delete process.env.GAGE_PRIVATE_KEY
  if (file) return namedKey(file)
  if (text) return { account: accountOf(text, 'GAGE_PRIVATE_KEY'), source: 'GAGE_PRIVATE_KEY' }
  return ownKey(keyPath(chainId))
}

/** Makes the key unless there is one. An existing entry is never overwritten, whatever it is. */
export async function makeKey(chainId: number): Promise<Key & { isNew: boolean }> {
  const path = keyPath(chainId)
  const existing = await ownKey(path)
  if (existing) return { ...existing, isNew: false }

  const draft = `${path}.${randomUUID()}`
  let isNew = true
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 })
    await checkFolder(path)
    // It appears whole and on disk or not at all, since money is about to be sent to it.
    await writeFile(draft, `${generatePrivateKey()}\n`, { mode: 0o600, flag: 'wx', flush: true })
    await link(draft, path)
  } catch (error) {
    if (error instanceof TallystickError) throw error
    if (codeOf(error) !== 'EEXIST') throw unreadable(`${path} cannot be written (${codeOf(error)}).`)
    isNew = false
  } finally {
    await rm(draft, { force: true }).catch(() => {})
  }
  const key = await ownKey(path)
  if (!key) throw unreadable(`${path} could not be made.`)
  return { ...key, isNew }
}

/** The owner chose this file, so links and other owners are their business. */
async function namedKey(path: string): Promise<Key> {
  // The path is not repeated: a key that was put in the wrong variable would be printed.
  const source = 'GAGE_PRIVATE_KEY_FILE'
  const { text, stats } = await readKeyFile(path, 0).catch((error) => {
    throw unreadable(`The file that ${source} names cannot be read (${codeOf(error)}).`)
  })
  const isOpen = process.getuid !== undefined && (stats.mode & GROUP_AND_OTHERS.any) !== 0
  const warning = isOpen ? `Other users can use the file that ${source} names. Give it mode 600.` : undefined
  return { account: accountOf(text, source), source, warning }
}

/** Nobody named this file, so it is trusted only if nobody else could have put it there or read it. */
async function ownKey(path: string): Promise<Key | undefined> {
  const file = await readKeyFile(path, (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0)).catch((error) => {
    if (codeOf(error) === 'ENOENT') return undefined
    if (['ELOOP', 'EISDIR', 'EAGAIN'].includes(codeOf(error))) throw unsafe(`${path} is not a regular file.`)
    throw unreadable(`${path} cannot be read (${codeOf(error)}).`)
  })
  if (!file) return undefined
  await checkFolder(path)
  if (!file.stats.isFile() || !isPrivate(file.stats, GROUP_AND_OTHERS.any))
    throw unsafe(`${path} is not this user's alone.`)
  return { account: accountOf(file.text, path), source: path }
}

async function checkFolder(path: string): Promise<void> {
  const folder = dirname(path)
  if (!isPrivate(await stat(folder), GROUP_AND_OTHERS.write)) throw unsafe(`Another user can write to ${folder}.`)
}

/** The checks and the text come from one open file, so it cannot be swapped in between. */
async function readKeyFile(path: string, flags: number): Promise<{ text: string; stats: Stats }> {
  const file = await open(path, constants.O_RDONLY | flags)
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(MAX_KEY_FILE_BYTES))
    return { text: buffer.toString('utf8', 0, bytesRead), stats: await file.stat() }
  } finally {
    await file.close()
  }
}

function accountOf(text: string, source: string): LocalAccount {
  const key = text.trim()
  try {
    if (/^0x[0-9a-fA-F]{64}$/.test(key)) return localAccount(key as Hex)
  } catch {
    // Zero, or not below the curve's order.
  }
  throw new TallystickError('INVALID_KEY', `${source} does not hold a private key.`, {
    next: 'It must be 0x and 64 hex digits, alone, in plain UTF-8 text.',
  })
}

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? 'unknown'

const unreadable = (happened: string): Error =>
  new TallystickError('KEY_FILE_UNREADABLE', happened, { next: 'Check the path and its permissions.' })

const unsafe = (happened: string): Error =>
  new TallystickError('KEY_FILE_UNSAFE', happened, {
    next: 'If the key is yours and still secret, make it a file of your own with mode 600, in a folder with mode 700.',
  })

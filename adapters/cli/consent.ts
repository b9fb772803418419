import { createInterface } from 'node:readline'
import { TallystickError } from '../../schemas/errors.ts'
import { printable } from './terminal.ts'

export type ConsentFlags = { yes?: boolean; json?: boolean }

/** What a person is to decide on. It has to reach them even when the result goes to a file or a program. */
export function show(lines: string[], { yes, json }: ConsentFlags): void {
  const isAside = json || (!yes && process.stdin.isTTY && !process.stdout.isTTY)
  ;(isAside ? process.stderr : process.stdout).write(`${lines.map(printable).join('\n')}\n`)
}

/** Throws unless a person at a terminal says yes, or `--yes` was given. Piped text is nobody's consent. */
export async function confirm(question: string, { yes }: ConsentFlags): Promise<void> {
  if (yes) return
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw new TallystickError('NOT_CONFIRMED', 'There is no terminal to ask at, so nothing was done.', {
      next: 'Run it in a terminal, or add --yes.',
    })
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  // Ctrl-C and Ctrl-D close it with no answer.
  const answer = await new Promise<string>((resolve) =>
    terminal.on('close', () => resolve('')).question(`${question} [y/N] `, resolve),
  )
  terminal.close()
  if (!/^y(es)?$/i.test(answer.trim()))
    throw new TallystickError('NOT_CONFIRMED', 'Nothing was done.', { next: 'Only "y" or "yes" goes ahead.' })
}

import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Section } from './section.ts'

const folder = new URL('sections/', import.meta.url)
const sections = new Map<string, Section>()
for (const file of readdirSync(folder).sort()) {
  sections.set(file.replace('.ts', ''), (await import(new URL(file, folder).href)).default)
}

const filters = process.argv.slice(2)
const known = [...sections].flatMap(([name, section]) => [name, ...section.names])
const unknown = filters.filter((filter) => !known.includes(filter))
if (unknown.length > 0) {
  console.error(`There is no benchmark ${unknown.join(' or ')}. Choose from: ${known.join(' ')}`)
  process.exit(2)
}

const printRow = (cells: string[]): void => console.log(`| ${cells.join(' | ')} |`)

console.log(`Node ${process.version} on ${cpus().length} cores of ${cpus()[0]?.model}`)
for (const [name, section] of sections) {
  const isWhole = filters.length === 0 || filters.includes(name)
  const picked = section.names.filter((row) => isWhole || filters.includes(row))
  if (picked.length === 0) continue
  console.log(`\n### ${section.title}\n`)
  printRow(section.columns)
  printRow(section.columns.map(() => '---'))
  const scratch = mkdtempSync(join(tmpdir(), 'tallystick-bench-'))
  try {
    for await (const row of section.rows(picked, scratch)) printRow(row)
  } finally {
    rmSync(scratch, { recursive: true })
  }
}

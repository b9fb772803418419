import { readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { isRefusalCode } from '../../planner/refusals.ts'
import { LAB_CODES, OTHER_CODES } from './errorCodes.ts'
import { JSON_SCHEMA_FOLDER, renderJsonSchemas } from './jsonSchemas.ts'
import { REFERENCE_PAGE, renderReference } from './referencePage.ts'

test('schemas/json/ is what the catalogue generates now', () => {
  const read = (name: string) => JSON.parse(readFileSync(new URL(name, JSON_SCHEMA_FOLDER), 'utf8'))
  const written = Object.fromEntries(readdirSync(JSON_SCHEMA_FOLDER).map((name) => [name, read(name)]))
  expect(written, 'Run `npm run schemas`.').toEqual(renderJsonSchemas())
})

test('the reference page is what the catalogue generates now', () => {
  expect(readFileSync(REFERENCE_PAGE, 'utf8'), 'Run `npm run schemas`.').toBe(renderReference())
})

test('the reference has every code that the source throws', () => {
  const source = ['schemas', 'planner', 'ledger', 'engine', 'adapters']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`))
    .filter((file) => /(?<!\.test)\.ts$/.test(file))
    .map((file) => readFileSync(file, 'utf8'))
  const thrown = [...source.join().matchAll(/(?:TallystickError|LabInputError|super)\(\s*'(\w+_\w+)'/g)].map(
    ([, code]) => code,
  )
  expect(thrown).toContain('LEDGER_CORRUPT')
  expect(thrown.filter((code) => !isRefusalCode(code) && !(code in { ...OTHER_CODES, ...LAB_CODES }))).toEqual([])
})

import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { JSON_SCHEMA_FOLDER, renderJsonSchemas } from './jsonSchemas.ts'
import { REFERENCE_PAGE, renderReference } from './referencePage.ts'

const files = renderJsonSchemas()
rmSync(JSON_SCHEMA_FOLDER, { recursive: true, force: true })
mkdirSync(JSON_SCHEMA_FOLDER)
for (const [name, content] of Object.entries(files)) {
  writeFileSync(new URL(name, JSON_SCHEMA_FOLDER), JSON.stringify(content, null, 2))
}
writeFileSync(REFERENCE_PAGE, renderReference())

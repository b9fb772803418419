import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { PAGES } from '../property-tests/docs/samples.ts'

test('every link between pages leads to a file, and to a heading in it', () => {
  const slug = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-')
  for (const page of PAGES) {
    for (const [link, file, anchor] of readFileSync(page, 'utf8').matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)) {
      const target = readFileSync(file ? join(dirname(page), file) : page, 'utf8')
      const headings = [...target.matchAll(/^#+ (.+)/gm)].map(([, heading]) => slug(heading))
      if (anchor) expect(headings, `${page}: ${link}`).toContain(anchor)
    }
  }
})

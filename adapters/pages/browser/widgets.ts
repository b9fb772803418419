import { type Child, fill, h } from './dom.ts'
import { formatCount } from './format.ts'
import { themeButton } from './theme.ts'

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain'

/** Puts the header and the content on the page. */
export function showPage(top: { title: string; subtitle?: Child; controls?: Child }, ...content: Child[]): void {
  const name = h('h1', {}, h('span', { class: 'brand' }, 'tallystick'), ` ${top.title}`)
  document.body.prepend(
    h(
      'header',
      { class: 'top' },
      h('div', {}, name, h('p', { class: 'muted' }, top.subtitle)),
      h('div', { class: 'controls' }, top.controls, themeButton()),
    ),
    h('main', {}, content),
  )
}

export const card = (top: { title: string; note?: Child; controls?: Child }, ...content: Child[]): HTMLElement =>
  h(
    'section',
    { class: 'card', 'aria-label': top.title },
    h('header', {}, h('h2', {}, top.title), top.controls),
    content,
    top.note !== undefined && h('p', { class: 'note' }, top.note),
  )

/** Cards side by side where there is room: `wide` ones in two columns, `narrow` ones in up to four. */
export const grid = (width: 'wide' | 'narrow', ...cards: Child[]): HTMLElement =>
  h('div', { class: `grid ${width}` }, cards)

export const figure = (value: Child, unit?: Child): HTMLElement =>
  h('p', { class: 'figure' }, value, unit !== undefined && [' ', h('small', {}, unit)])

export const badge = (tone: Tone, text: string): HTMLElement => h('span', { class: `badge ${tone}` }, text)

export const empty = (text: string): HTMLElement => h('p', { class: 'empty' }, text)

/** Buttons of which one is pressed: the first, or that at `chosen`. `onChoose` is called for it at once. */
export function choice<Value>(
  label: string,
  options: [text: Child, value: Value][],
  onChoose: (value: Value) => void,
  chosen = 0,
): HTMLElement {
  const choose = (index: number): void => {
    for (const [other, button] of buttons.entries()) button.ariaPressed = `${other === index}`
    const option = options[index]
    if (option) onChoose(option[1])
  }
  const buttons = options.map(([text], index) => h('button', { type: 'button', onclick: () => choose(index) }, text))
  choose(chosen)
  return h('div', { class: 'choice', role: 'group', 'aria-label': label }, buttons)
}

export type Column<Row> = { title: string; cell: (row: Row) => Child; numeric?: boolean }

/** At a phone's width each row becomes a block, and each cell carries its column's title. */
export function table<Row>(columns: Column<Row>[], rows: Row[]): HTMLElement {
  const classOf = ({ numeric }: Column<Row>) => (numeric ? 'numeric' : undefined)
  const titles = columns.map((column) => h('th', { scope: 'col', class: classOf(column) }, column.title))
  const cells = (row: Row) =>
    columns.map((column) =>
      h('td', { class: classOf(column), 'data-title': column.title }, h('div', {}, column.cell(row))),
    )
  const body = rows.map((row) => h('tr', {}, cells(row)))
  return h('table', { class: 'stacks' }, h('thead', {}, h('tr', {}, titles)), h('tbody', {}, body))
}

/** Draws one page of the rows at a time. `show` replaces them, and goes back to the first page. */
export function paged<Row>(
  pageSize: number,
  draw: (rows: Row[]) => Child,
  initial: Row[] = [],
): { element: HTMLElement; show: (rows: Row[]) => void } {
  let all = initial
  let first = 0
  const body = h('div')
  const place = h('span', { class: 'muted', 'aria-live': 'polite' })
  const stepper = (text: string, by: number) => h('button', { type: 'button', onclick: () => turnTo(first + by) }, text)
  const [back, on] = [stepper('Previous', -pageSize), stepper('Next', pageSize)]
  const pager = h('div', { class: 'pager' }, place, back, on)

  function turnTo(start: number): void {
    if (start < 0 || (start > 0 && start >= all.length)) return
    first = start
    const last = Math.min(first + pageSize, all.length)
    fill(body, draw(all.slice(first, last)))
    fill(place, `${formatCount(first + 1)} to ${formatCount(last)} of ${formatCount(all.length)}`)
    // A button that is disabled outright would drop the keyboard's focus.
    back.ariaDisabled = `${first === 0}`
    on.ariaDisabled = `${last === all.length}`
    pager.hidden = all.length <= pageSize
  }

  const show = (rows: Row[]): void => {
    all = rows
    turnTo(0)
  }
  show(initial)
  return { element: h('div', {}, body, pager), show }
}

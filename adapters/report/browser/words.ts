import { type Child, h } from '../../pages/browser/dom.ts'
import { counted, formatCount } from '../../pages/browser/format.ts'
import type { Amount, IntentRef } from '../model.ts'
import { overview } from './data.ts'

const SHOWN_DECIMALS = 4
const spansChains = Object.keys(overview.chains).length > 1

export const onChain = (chainId = 0): string => (spansChains && chainId ? ` on ${overview.chains[chainId]}` : '')

export const unitOf = ({ symbol, chainId }: Amount): string => symbol + onChain(chainId)

/** A long fraction is cut, never rounded, and says so. */
export function digitsOf({ value }: Amount): string {
  const [, sign, whole = '0', fraction = ''] = /^(-?)(\d+)\.?(\d*)$/.exec(value) ?? []
  const kept = Math.max(SHOWN_DECIMALS, whole === '0' ? fraction.search(/[1-9]/) + 3 : 0)
  const rest = fraction && `.${fraction.slice(0, kept)}${fraction.length > kept ? '…' : ''}`
  return `${sign && '−'}${formatCount(BigInt(whole))}${rest}`
}

export const amount = (shown: Amount, prefix = ''): HTMLElement =>
  h(
    'span',
    { class: 'amount', title: shown.value },
    prefix,
    digitsOf(shown),
    ' ',
    h('span', { class: 'muted' }, unitOf(shown)),
  )

export const amounts = (list: Amount[], none: Child = 'none'): Child =>
  list.length ? list.map((each) => h('div', {}, amount(each))) : h('span', { class: 'muted' }, none)

export const changes = (list: Amount[]): Child =>
  list.map((each) => h('div', {}, amount(each, each.value.startsWith('-') ? '' : '+')))

export const intentLink = ({ seq, id }: IntentRef, text = id): HTMLElement => h('a', { href: `#intent-${seq}` }, text)

export const shortened = (hex: string): HTMLElement => h('code', { title: hex }, `${hex.slice(0, 6)}…${hex.slice(-4)}`)

/** `in 3 days` or `2 hours ago`, from when the report was written. */
export function fromNow(at: number): string {
  const seconds = Math.abs(at - overview.now)
  if (seconds < 60) return at > overview.now ? 'within a minute' : 'just now'
  const units = [
    ['day', 86_400, 2],
    ['hour', 3600, 2],
    ['minute', 60, 0],
  ] as const
  const [unit, size] = units.find(([, size, least]) => seconds >= size * least) ?? units[2]
  const span = counted(Math.floor(seconds / size), unit)
  return at > overview.now ? `in ${span}` : `${span} ago`
}

export const facts = (rows: ([label: Child, value: Child] | false | undefined)[]): HTMLElement =>
  h(
    'dl',
    {},
    rows.map((row) => row && h('div', {}, h('dt', {}, row[0]), h('dd', {}, row[1]))),
  )

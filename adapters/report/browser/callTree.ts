import { type Child, h } from '../../pages/browser/dom.ts'
import { counted, formatCount } from '../../pages/browser/format.ts'
import type { CallNode, CallTrees, Transaction } from '../model.ts'

/** Deeper calls start folded. */
const OPEN_DEPTH = 1

export function callTree(calls: CallTrees[string] | undefined, by: Transaction['by']): Child {
  if (calls) {
    const title = `Call tree of the rehearsal: ${counted(calls.length, 'call')}`
    return h(
      'details',
      { class: 'calls', open: true },
      h('summary', {}, title),
      h('div', { class: 'tree' }, nested(calls)),
    )
  }
  const left = 'It was left out to keep this report quick; --call-trees all includes it.'
  const why =
    by !== 'evm' ? `The node rehearsed it, by ${by}.` : calls === null ? 'Its rehearsal could not be run again.' : left
  return h('p', { class: 'note' }, `No call tree. ${why}`)
}

/** Calls come in the order in which they began, so a call's caller is the last one that is less deep. */
function nested(calls: CallNode[]): Child {
  const root = h('div')
  const callers: HTMLElement[] = [root]
  for (const [index, call] of calls.entries()) {
    const { depth, type, to, text, gasUsed, returned, error, events } = call
    const line = [
      h('strong', {}, to),
      ` ${text}`,
      returned && h('span', { class: 'muted' }, ` → ${returned}`),
      error && h('span', { class: 'failed' }, ` failed: ${error}`),
      h(
        'span',
        { class: 'gas' },
        ` · ${type === 'CALL' ? '' : `${type.toLowerCase()}, `}${formatCount(BigInt(gasUsed))} gas`,
      ),
    ]
    const inner = h('div')
    const logged = events.map((event) => h('p', { class: 'event' }, `logs ${event}`))
    const isLeaf = (calls[index + 1]?.depth ?? 0) <= depth && events.length === 0
    const inside = h('div', { class: 'inside' }, inner, logged)
    callers[depth]?.append(
      isLeaf ? h('p', {}, line) : h('details', { open: depth < OPEN_DEPTH }, h('summary', {}, line), inside),
    )
    callers[depth + 1] = inner
  }
  return root
}

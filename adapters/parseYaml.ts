import { Composer, type CST, type Document, isAlias, isCollection, isMap, isNode, isPair, Lexer, Parser } from 'yaml'

/** The library keeps a few hundred bytes for each word, mark and run of spaces, so a file's length bounds too little. */
const MAX_TOKENS = 1_000_000
const MAX_DEPTH = 64
/** Anchors and aliases together. The library searches them all for each alias. */
const MAX_REFERENCES = 10_000

const TOO_DEEP = `it nests deeper than ${MAX_DEPTH} levels`
const TOO_LONG = `it has more than ${MAX_TOKENS} words, marks and spaces`

export class YamlFault extends Error {
  readonly offset: number

  constructor(problem: string, offset: number) {
    super(problem)
    this.offset = offset
  }
}

/** One document of bounded size, in which every number is still its text. Whatever is doubtful is a `YamlFault`. */
export function parseYaml(text: string, onNewLine: (offset: number) => void): Document.Parsed {
  const composer = new Composer({
    schema: 'failsafe',
    customTags: ['bool', 'null'],
    merge: true,
    // A `!!set` would be read as a section with nothing in it.
    resolveKnownTags: false,
    // The library's own check takes time that grows with the square of the keys.
    uniqueKeys: false,
  })
  const { stackTraceLimit } = Error
  // Some other kind of file can have a fault in every token, and their stacks would fill the memory.
  Error.stackTraceLimit = 0
  try {
    const [document, second] = composer.compose(tokensOf(text, onNewLine), true, text.length)
    const { errors, warnings, contents } = document as Document.Parsed
    const fault = errors[0] ?? warnings[0]
    // Some messages end by quoting the file, which may hold a credential.
    if (fault) throw new YamlFault(fault.message.replace(/: ".*|\.$/s, ''), fault.pos[0])
    if (second) throw new YamlFault('a second document begins, and only one is read', second.range[0])
    checkTree(contents)
    return document as Document.Parsed
  } finally {
    Error.stackTraceLimit = stackTraceLimit
  }
}

function* tokensOf(text: string, onNewLine: (offset: number) => void): Generator<CST.Token> {
  const parser = new Parser(onNewLine)
  onNewLine(0)
  let tokens = 0
  for (const token of new Lexer().lex(text)) {
    yield* parser.next(token)
    if (++tokens > MAX_TOKENS) throw new YamlFault(TOO_LONG, parser.offset)
    // Beside the open collections, its stack holds the document and one value.
    if (parser.stack.length > MAX_DEPTH + 2) throw new YamlFault(TOO_DEEP, parser.offset)
  }
  yield* parser.end()
}

type Extent = { values: number; depth: number }

/** Refuses a key that is given twice, and what would be too large or deep with its aliases written out. */
function checkTree(root: unknown): void {
  const anchored = new Map<string, Extent>()
  let references = 0

  function measure(node: unknown): Extent {
    if (isPair(node)) return sum([node.key, node.value])
    if (!isNode(node)) return { values: 0, depth: 0 }
    if ((isAlias(node) || node.anchor) && ++references > MAX_REFERENCES) {
      throw faultAt(node, `it has more than ${MAX_REFERENCES} anchors and aliases`)
    }
    if (isAlias(node)) {
      const extent = anchored.get(node.source)
      if (!extent) throw faultAt(node, 'this alias has no anchor that ends before it')
      return extent
    }
    if (node.anchor) anchored.delete(node.anchor)
    if (isMap(node)) checkKeys(node.items.map(({ key }) => key))
    const inner = isCollection(node) ? sum(node.items) : { values: 0, depth: -1 }
    const extent = { values: inner.values + 1, depth: inner.depth + 1 }
    if (extent.depth > MAX_DEPTH) throw faultAt(node, TOO_DEEP)
    if (extent.values > MAX_TOKENS) throw faultAt(node, `${TOO_LONG} once its aliases are written out`)
    if (node.anchor) anchored.set(node.anchor, extent)
    return extent
  }

  const sum = (nodes: unknown[]): Extent =>
    nodes.reduce<Extent>(
      (total, node) => {
        const { values, depth } = measure(node)
        return { values: total.values + values, depth: Math.max(total.depth, depth) }
      },
      { values: 0, depth: 0 },
    )

  measure(root)
}

function checkKeys(keys: unknown[]): void {
  const names = new Set<string>()
  for (const key of keys) {
    if (isAlias(key) || isCollection(key)) throw faultAt(key, 'a key must be plain text')
    if (names.has(String(key))) throw faultAt(key, 'this key is given twice')
    names.add(String(key))
  }
}

const faultAt = (node: unknown, problem: string): YamlFault =>
  new YamlFault(problem, (isNode(node) && node.range?.[0]) || 0)

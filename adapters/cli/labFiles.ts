import { writeFile } from 'node:fs/promises'
import { type LabSetting, NO_CHAIN } from '../../engine/labOperation.ts'
import { generateArtifact, inspectArtifact, needsRealState } from '../../engine/labOperations.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { type GenerateArtifactInput, type GenerateArtifactResult, LAB_LIMITS } from '../../schemas/lab.ts'
import { parse } from '../../schemas/parse.ts'
import { parseJson } from '../../schemas/plain.ts'
import { fitTo, readDocument, readText } from '../readDocument.ts'
import { chooseNetwork } from '../settings.ts'
import { printable } from './terminal.ts'

type ArtifactFlags = { kind?: string; out?: string; network?: string; json?: boolean }
type InspectFlags = { kind?: string; expectedHash?: string; blockGasLimit?: string; fork?: string; json?: boolean }

/** The field of the result that holds each kind. */
const FIELDS = {
  'block-access-list': 'bal',
  trace: 'trace',
  'access-list': 'accessList',
  'state-diff': 'stateDiff',
  'state-test': 'stateTest',
} as const

const unwritable = (file: string, cause: NodeJS.ErrnoException): Error =>
  new TallystickError('INVALID_INPUT', `${file} cannot be written (${cause.code}).`, { next: 'Check the path.', cause })

/** Neither a key nor a ledger is opened. */
async function settingFor(input: GenerateArtifactInput, flag: string | undefined): Promise<LabSetting> {
  if (!needsRealState(input)) return NO_CHAIN
  const network = await chooseNetwork(flag)
  if (network) return { network, provider: (await import('../node.ts')).nodeAt(network) }
  const { provider, engine } = await (await import('../../fixtures/createSandbox.ts')).createSandbox()
  return { network: engine.network, provider }
}

/** A file has room for every page. */
async function generateWhole(input: GenerateArtifactInput, setting: LabSetting): Promise<GenerateArtifactResult> {
  const field = FIELDS[input.kind ?? 'block-access-list']
  const pages: unknown[] = []
  for (let { atBlock } = input, offset = 0; ; ) {
    const { result } = await generateArtifact.run(
      { ...input, atBlock, page: { offset, limit: LAB_LIMITS.pageItems } },
      setting,
    )
    const { cut = [], ...whole } = result
    if (field === 'stateTest') return result
    pages.push(result[field])
    const mark = cut.find(({ path }) => path === field)
    offset += mark?.shown ?? 0
    // "latest" may move between pages.
    atBlock &&= result.provenance.realState?.blockNumber
    if (mark && offset < mark.total) continue
    const others = cut.filter((other) => other !== mark)
    return { ...whole, [field]: pages.flat(), ...(others.length > 0 && { cut: others }) }
  }
}

export async function artifact(file: string, { kind, out, network, json }: ArtifactFlags): Promise<boolean> {
  const written = fitTo(generateArtifact.input, (await readDocument(file)).value)
  const input = parse(file, generateArtifact.input, { ...Object(written), ...(kind && { kind }) })
  const result = await generateWhole(input, await settingFor(input, network))
  const { [FIELDS[result.artifactKind]]: content, ...rest } = result
  // EIP-3155 is one JSON object a line, with the summary last.
  const text = result.trace
    ? [...result.trace, result.summary].map((line) => JSON.stringify(line)).join('\n')
    : JSON.stringify(content, null, 2)
  if (out) await writeFile(out, `${text}\n`).catch((cause) => Promise.reject(unwritable(out, cause)))
  console.log(out || json ? JSON.stringify(out ? rest : result, null, json ? 0 : 2) : text)
  if (result.cut) console.error(`Too long to write whole: ${result.cut.map(({ path }) => path).join(', ')}.`)
  return !result.cut
}

export async function inspect(file: string, { fork, json, ...flags }: InspectFlags): Promise<boolean> {
  const text = (await readText(file, LAB_LIMITS.inputCharacters)).trim()
  const content = (/^[[{"]/.test(text) && parseJson(text)) || text
  const fields = { ...flags, artifact: content, ...(fork && { fork: { baseHardfork: fork } }) }
  const { result } = await inspectArtifact.run(parse('The input', inspectArtifact.input, fields), NO_CHAIN)
  const { kind, itemCount, computedHash, details = {}, errors } = result
  const facts = Object.entries({ kind, items: itemCount, hash: computedHash, ...details })
  const lines = [...facts.map(([name, value]) => `${name}: ${value}`), ...errors.map((error) => `FAILED ${error}`)]
  console.log(json ? JSON.stringify(result) : lines.map(printable).join('\n'))
  return errors.length === 0
}

import { readData } from '../../pages/browser/dom.ts'
import type { Overview } from '../model.ts'

export const overview = readData<Overview>('overview')

export function unpack<Value>(name: string): Promise<Value> {
  const text = atob(readData<string>(name))
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index))
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json()
}

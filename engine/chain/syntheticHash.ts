import { hash } from 'node:crypto'
import type { Hex } from '../../schemas/primitives.ts'

/** Names a block or an unsigned transaction by its content. A real hash would need RLP, tries and a signature. */
export const syntheticHash = (content: string): Hex => `0x${hash('sha256', content)}`

import type { Chain } from '../chain.ts'

export type Method = (chain: Chain, params: readonly unknown[]) => unknown

export type Methods = Record<string, Method>

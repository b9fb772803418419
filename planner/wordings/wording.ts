export const RETRYABLE = true

export type Wording = readonly [happened: string, next: string, retryable?: boolean]

/** For each error code, its words. The ledger keeps only the code and its details. */
export type Wordings = Record<string, (details: never) => Wording>

export const again = (id: string): string => `Call again with requestId "${id}"`

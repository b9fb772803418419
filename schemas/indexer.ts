import { z } from 'zod'
import { Address, Uint } from './primitives.ts'

// Replies of gage's indexer. It only says where to look: every figure that we use is read from the chain.

export const pageOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), nextCursor: z.string().max(1024).nullish() })

export const Position = z.object({ id: Uint })

export const VaultRow = z.object({
  address: Address,
  core: Address,
  curator: Address,
  categoryMask: z.int(),
  maxLoanTerm: z.int(),
  assets: z.array(Address),
})

export const Links = z.object({ links: z.array(z.object({ link: z.string(), vault: Address })) })

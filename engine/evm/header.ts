import type { Common } from '@ethereumjs/common'
import type { EVMRunCallOpts } from '@ethereumjs/evm'
import { Address } from '@ethereumjs/util'
import { fromHex, wordToHex } from './bytes.ts'
import { getPrevRandao } from './nitro.ts'
import type { BlockContext } from './types.ts'

export type Header = NonNullable<EVMRunCallOpts['block']>['header']

/** A block context as contracts see it, in EthereumJS's shape. The byte fields are made only if asked for. */
export class ContextHeader implements Header {
  readonly number: bigint
  readonly timestamp: bigint
  readonly gasLimit: bigint
  readonly baseFeePerGas: bigint
  readonly slotNumber: bigint
  readonly #block: BlockContext
  readonly #common: Common

  constructor(block: BlockContext, common: Common) {
    this.number = block.l1Number ?? block.number
    this.timestamp = block.timestamp
    this.gasLimit = block.gasLimit
    this.baseFeePerGas = block.baseFee
    this.slotNumber = block.slotNumber ?? 0n
    this.#block = block
    this.#common = common
  }

  get coinbase(): Address {
    return new Address(fromHex(this.#block.coinbase))
  }

  get difficulty(): bigint {
    return getPrevRandao(this.#block, this.#common)
  }

  get prevRandao(): Uint8Array {
    return fromHex(wordToHex(this.difficulty))
  }

  /** EIP-4844's series for minimum × e^(excess / fraction). EthereumJS offers it only on a whole header. */
  getBlobGasPrice(): bigint {
    const fraction = this.#common.param('blobGasPriceUpdateFraction')
    const excess = this.#block.excessBlobGas ?? 0n
    let sum = 0n
    for (let index = 1n, term = this.#common.param('minBlobGas') * fraction; term > 0n; index++) {
      sum += term
      term = (term * excess) / (fraction * index)
    }
    return sum / fraction
  }
}

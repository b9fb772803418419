import { MAX_UINT64 } from '@ethereumjs/util'
import type { GenerateArtifactInput } from '../../schemas/lab.ts'
import { BLOCK_GAS_LIMIT } from './ceilings.ts'
import type { LabBlock } from './executeBlock.ts'
import { withHeader } from './header.ts'
import { LabInputError } from './inputError.ts'
import { parseAddress, parseWei } from './parse.ts'
import { parseTransaction, readFields, refuseOthers } from './parseTransaction.ts'
import type { Mined, RealState } from './realState.ts'
import { hasEip } from './rules.ts'
import { LAB_BLOCK, openStage, type Stage } from './stage.ts'

export function parseBlock(input: Omit<GenerateArtifactInput, 'kind'>, real?: RealState): LabBlock {
  const opened = openStage(input, LAB_BLOCK, real)
  const stage = { ...opened, block: withHeader(opened.block, input.header, opened.rules) }
  if (real?.mined) {
    refuseOthers({ transactions: input.transactions, withdrawals: input.withdrawals }, '', 'transactionHash')
    return minedBlock(real.mined, stage)
  }
  const transactions = (input.transactions ?? []).map((transaction, index) =>
    parseTransaction(transaction, `transactions[${index}]`, stage, BLOCK_GAS_LIMIT),
  )
  if (input.withdrawals?.length && !hasEip(stage.rules, 4895)) {
    const fault = `need EIP-4895, which ${stage.rules.fork} lacks`
    throw new LabInputError('unsupported_eip', 'withdrawals', fault, 'Use shapella or a later fork.')
  }
  const withdrawals = input.withdrawals?.map(({ address, amount }, index) => {
    const field = `withdrawals[${index}]`
    const gwei = parseWei(amount, `${field}.amount`)
    if (gwei > MAX_UINT64) throw new LabInputError('invalid_value', `${field}.amount`, 'is above 2^64-1', 'Give gwei.')
    return { address: parseAddress(address, `${field}.address`), gwei }
  })
  return { stage, transactions, withdrawals, isWhole: true }
}

/** A mined transaction, behind those that came before it in its block. */
export function minedBlock({ transactions }: Mined, stage: Stage): LabBlock {
  const all = transactions.map((mined, index) => readFields(mined, `block[${index}]`, stage, MAX_UINT64))
  return { stage, earlier: all.slice(0, -1), transactions: all.slice(-1) }
}

import { RLP } from '@ethereumjs/rlp'
import { padToEven } from '@ethereumjs/util'
import type { GenerateArtifactResult } from '../../schemas/lab.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { fromHex, toHex, wordToHex } from '../evm/bytes.ts'
import { keccak256Hex } from '../evm/keccak.ts'
import { emptySource } from '../evm/source.ts'
import type { BlockContext } from '../evm/types.ts'
import { type Executed, executeBlock, failToExecute } from './executeBlock.ts'
import { ascending, readAccount } from './explain/stateDiff.ts'
import { FORKS } from './forks.ts'
import { LabInputError } from './inputError.ts'
import { hasEip } from './rules.ts'
import type { Stage } from './stage.ts'
import type { LabTransaction } from './transaction.ts'
import type { WorldAccount } from './world.ts'

type Filled = NonNullable<GenerateArtifactResult['stateTest']>

const hex = (value: bigint | number): Hex => `0x${padToEven(value.toString(16))}`

export const publicForkName = ({ rules }: Stage): string =>
  FORKS[rules.fork].hardfork.replace(/^./, (letter) => letter.toUpperCase())

/**
 * The state that the run touched becomes the test's `pre`. It is filled by running again as a runner does: on that
 * state alone, on chain 1, under Ethereum's rules, with the conventional block hashes.
 */
export async function fillStateTest(run: Executed, transaction: LabTransaction): Promise<Filled> {
  if (run.stage.rules.added.length > 0) {
    throw new LabInputError('unsupported_eip', 'fork.eips', 'cannot be written in a state test', 'Name a whole fork.')
  }
  const pre = await preStateOf(run)
  const block = { ...run.stage.block, prevRandao: run.block.header.difficulty, l1Number: undefined }
  const rules = { ...run.stage.rules, nitroRuleSet: undefined }
  const source = { ...emptySource, blockHash: (number: bigint) => keccak256Hex(Buffer.from(`${number}`)) }
  const stage = { ...run.stage, rules, chainId: 1, block, source, worldFor: () => pre }
  const filled = await executeBlock({ stage, transactions: [{ ...transaction, chainId: undefined }] })
  if ('refusal' in filled) return failToExecute(filled)

  const expectation = {
    hash: toHex(await filled.vm.stateManager.getStateRoot()),
    logs: keccak256Hex(RLP.encode(filled.executed.flatMap(({ result }) => result.receipt.logs))),
    indexes: { data: 0, gas: 0, value: 0 },
  }
  const accounts = Array.from(pre, ([address, { nonce, balance, code, storage }]) => {
    const slots = Object.fromEntries(Array.from(storage, (slot) => slot.map(hex)))
    return [address, { nonce: hex(nonce), balance: hex(balance), code: toHex(code), storage: slots }]
  })
  return {
    lab: {
      env: environmentOf(block, stage),
      pre: Object.fromEntries(accounts),
      transaction: matrixOf(transaction),
      post: { [publicForkName(stage)]: [expectation] },
    },
  }
}

async function preStateOf({ state, start }: Executed): Promise<Map<Hex, Required<WorldAccount>>> {
  const before = state.view(start)
  const pre = new Map<Hex, Required<WorldAccount>>()
  for (const [address, { slots, value }] of [...state.accounts].sort(([a], [b]) => ascending(a, b))) {
    if (value === undefined || !(await before.account(address))) continue
    const storage = new Map<bigint, bigint>()
    for (const key of Array.from(slots.values(), (slot) => slot.key).sort(ascending)) {
      const word = await before.slot(address, key)
      if (word !== 0n) storage.set(key, word)
    }
    const account = await readAccount(before, address)
    pre.set(address, { ...account, code: fromHex(account.code), storage })
  }
  return pre
}

function environmentOf(block: BlockContext, { rules }: Stage): Filled {
  const isMerged = hasEip(rules, 4399)
  return {
    currentCoinbase: block.coinbase,
    currentGasLimit: hex(block.gasLimit),
    currentNumber: hex(block.number),
    currentTimestamp: hex(block.timestamp),
    currentDifficulty: hex(isMerged ? 0 : block.prevRandao),
    ...(isMerged && { currentRandom: wordToHex(block.prevRandao) }),
    ...(hasEip(rules, 1559) && { currentBaseFee: hex(block.baseFee) }),
    ...(hasEip(rules, 4844) && { currentExcessBlobGas: hex(block.excessBlobGas ?? 0) }),
    ...(hasEip(rules, 7843) && { slotNumber: hex(block.slotNumber ?? 0) }),
  }
}

function matrixOf(transaction: LabTransaction): Filled {
  const { type, feeCap, maxPriorityFeePerGas = 0n, maxFeePerBlobGas = 0n, accessList = [] } = transaction
  const { authorizationList, blobVersionedHashes } = transaction
  return {
    sender: transaction.from,
    to: transaction.to ?? '',
    nonce: hex(transaction.nonce ?? 0),
    data: [toHex(transaction.data)],
    gasLimit: [hex(transaction.gasLimit)],
    value: [hex(transaction.value)],
    ...(type < 2 && { gasPrice: hex(feeCap) }),
    ...(type >= 2 && { maxFeePerGas: hex(feeCap), maxPriorityFeePerGas: hex(maxPriorityFeePerGas) }),
    ...(type >= 1 && {
      accessLists: [accessList.map(({ address, storageKeys }) => ({ address, storageKeys: [...storageKeys] }))],
    }),
    ...(blobVersionedHashes && {
      maxFeePerBlobGas: hex(maxFeePerBlobGas),
      blobVersionedHashes: [...blobVersionedHashes],
    }),
    ...(authorizationList && {
      authorizationList: authorizationList.map(({ address, ...numbers }) => ({
        ...Object.fromEntries(
          Object.entries({ ...numbers, v: numbers.yParity }).map(([key, value]) => [key, hex(value)]),
        ),
        address,
      })),
    }),
  }
}

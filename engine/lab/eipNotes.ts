import type { ChangeNature, Coverage, LabOpcode } from '../../schemas/lab.ts'

const BYTECODE = 'run_bytecode'
const TRANSACTION = 'run_transaction'
const BLOCK = 'run_block'

export const RUN_TOOLS = [BYTECODE, TRANSACTION, BLOCK]

const opcode = (name: string, code: number, effect: string, immediate: LabOpcode['immediate']): LabOpcode => ({
  name,
  opcode: code,
  opcodeHex: `0x${code.toString(16)}`,
  effect,
  immediate,
})
const DEPTH = { encoding: 'One byte x, where n = (x + 145) mod 256.', minDepth: 17, maxDepth: 235 }

type Notes = { eip: number; changeNature: ChangeNature; tools: string[]; notes: string; opcodes?: LabOpcode[] }

/** What to try for each runnable EIP, in the catalogue's order. */
export const EIP_NOTES: readonly Notes[] = [
  {
    eip: 2780,
    changeNature: 'repricing',
    tools: [TRANSACTION],
    notes: 'Base 12000; 3000 for another recipient; 6000 with value; 12000 for a creation.',
  },
  {
    eip: 8024,
    changeNature: 'new-capability',
    tools: [BYTECODE],
    notes: 'Each costs 3 gas.',
    opcodes: [
      opcode('DUPN', 0xe6, 'Copies item n to the top.', DEPTH),
      opcode('SWAPN', 0xe7, 'Swaps the top with item n + 1.', DEPTH),
      opcode('EXCHANGE', 0xe8, 'Swaps two items below the top.', {
        encoding: 'One byte, XOR 0x8f: 0x8e swaps items 2 and 3.',
      }),
    ],
  },
  {
    eip: 7843,
    changeNature: 'new-capability',
    tools: [BLOCK],
    notes: 'It costs 2 gas. Set header.slotNumber.',
    opcodes: [opcode('SLOTNUM', 0x4b, 'Pushes the slot number.', { encoding: 'None.' })],
  },
  {
    eip: 7928,
    changeNature: 'new-structure',
    tools: ['generate_artifact', 'inspect_artifact'],
    notes: 'One item is allowed for each 2000 of the gas limit.',
  },
  {
    eip: 7708,
    changeNature: 'new-capability',
    tools: [TRANSACTION, BYTECODE],
    notes: 'The log comes from 0xff...fe, for inner calls too.',
  },
  {
    eip: 7778,
    changeNature: 'new-exec-model',
    tools: [BLOCK, TRANSACTION],
    notes: "Clear a slot, and compare the block's gas with the transaction's.",
  },
  { eip: 7883, changeNature: 'repricing', tools: [BYTECODE], notes: 'The minimum rises from 200 to 500.' },
  {
    eip: 7951,
    changeNature: 'new-capability',
    tools: [BYTECODE],
    notes: 'At 0x100, for 6900 gas, with 160 bytes of input.',
  },
  { eip: 7954, changeNature: 'limit', tools: [TRANSACTION], notes: 'Code up to 65536 bytes, initcode up to 131072.' },
  {
    eip: 7976,
    changeNature: 'repricing',
    tools: [TRANSACTION],
    notes: 'Before it, 10 for a zero byte and 40 for another.',
  },
  {
    eip: 8037,
    changeNature: 'new-exec-model',
    tools: [TRANSACTION, BYTECODE],
    notes: '1530 a byte: 183600 for an account, 97920 for a slot, 35190 for a delegation.',
  },
  {
    eip: 8038,
    changeNature: 'repricing',
    tools: [BYTECODE, TRANSACTION],
    notes: "A cold account costs 3000, a slot's first write 10000, a call with value 11300.",
  },
]

/** Any other EIP is `listed`. */
export const COVERAGE: readonly (readonly [Coverage, readonly number[]])[] = [
  ['twin', EIP_NOTES.map(({ eip }) => eip)],
  ['supported', [7981, 8246]],
  ['unshown', [7997, 8282]],
  ['consensus', [3675, 4895, 6110, 7251, 7594, 7688, 7732, 8045, 8061]],
  ['networking', [7975, 8070, 8136, 8159, 8189]],
  ['informational', [7904, 8261]],
]

/** Where the effect of a listed EIP can be seen. */
export const OBSERVABLE: readonly (readonly [string[], readonly number[]])[] = [
  [[BYTECODE], [2565, 3198, 4399, 3855, 1153, 5656, 7516, 2537, 7823, 7939]],
  [[TRANSACTION], [1559, 2718, 2930, 3541, 7623, 7825]],
  [
    [BYTECODE, TRANSACTION],
    [2929, 3529, 3651, 3860, 6780, 7702],
  ],
]

import type { InterpreterStep } from '@ethereumjs/evm'
import type { LabStep, RunBytecodeInput, RunBytecodeResult } from '../../schemas/lab.ts'
import { wordToHex } from '../evm/bytes.ts'
import { toQuantity } from '../evm/fork/wire.ts'
import { toAddress } from '../evm/libraryValues.ts'
import { BLOCK_GAS_LIMIT, MAX_TRACE_STEPS } from './ceilings.ts'
import { explainCrash, failToExecute } from './executeBlock.ts'
import { study } from './explain/study.ts'
import { LabInputError } from './inputError.ts'
import { createLabVm } from './labVm.ts'
import { Pager } from './paging.ts'
import { parseCode, parseData, parseGasLimit, parseWei } from './parse.ts'
import type { RealState } from './realState.ts'
import { openStage } from './stage.ts'
import { describeEnding } from './transactionResult.ts'

const SELF = wordToHex(0xb1n, 20)
const CALLER = wordToHex(0xb2n, 20)
const BLOCK = { number: 0n, timestamp: 0n, gasLimit: 0n, baseFee: 0n, coinbase: wordToHex(0n, 20), prevRandao: 0n }
const FINAL_STACK_WORDS = 32

/** Runs code as one message call, with no intrinsic gas or refund, and nothing warm. */
export const runBytecode = (input: RunBytecodeInput, real?: RealState): Promise<RunBytecodeResult> =>
  study<RunBytecodeResult>(input, async ({ fork, observer, isSecond }) => {
    const stage = openStage({ ...input, fork }, BLOCK, real)
    const code = parseCode(input.bytecode, 'bytecode')
    if (!code) throw new LabInputError('invalid_input', 'bytecode', 'is blank', 'Give hex, or 0x for an empty program.')
    const value = parseWei(input.value ?? '0', 'value')
    const data = parseData(input.data, 'data')
    const gasLimit = parseGasLimit(input.gasLimit, 'gasLimit', BLOCK_GAS_LIMIT)
    const call = { field: '', type: 0, from: CALLER, to: SELF, code, value, data, gasLimit, feeCap: 0n }
    const world = stage.worldFor([call])
    const lab = await createLabVm(stage, world)
    const { vm, state } = lab
    const start = state.history.mark()
    const { balance = 0n } = (await state.view().account(CALLER)) ?? {}
    if (balance < value) {
      const next = `Lower it, or raise the balance of ${CALLER} in accounts.`
      throw new LabInputError('invalid_value', 'value', `is more than the caller's ${balance} wei`, next)
    }

    const isPaged = input.page !== undefined || stage.isReal
    const steps = new Pager<LabStep>('steps', isPaged ? input.page : { limit: MAX_TRACE_STEPS })
    const isTraced = input.trace === true && !isSecond
    if (isTraced) {
      vm.evm.events?.on('step', (step) => {
        steps.add(() => describeStep(step))
        if (isPaged || steps.total <= MAX_TRACE_STEPS) return
        const next = 'Lower gasLimit, or give `page` to see a part of it.'
        throw new LabInputError('trace_too_long', 'trace', `has more than ${MAX_TRACE_STEPS} steps`, next)
      })
    }
    observer?.watch(vm)
    lab.begin(call)
    const { execResult } = await vm.evm
      .runCall({ block: lab.block, caller: toAddress(CALLER), to: toAddress(SELF), value, data, gasLimit })
      .catch((cause: unknown) => failToExecute(explainCrash('bytecode', world, cause)))

    const { executionGasUsed: gasUsed, stateGasSpilled = 0n, runState } = execResult
    return {
      run: { ...lab, stage, start, gasUsed, executed: [] },
      result: {
        ...describeEnding(execResult),
        gasUsed: `${gasUsed}`,
        gasUsedScope: 'call-frame',
        finalStack: (runState?.stack.getStack() ?? []).slice(-FINAL_STACK_WORDS).map(toQuantity),
        ...(stateGasSpilled > 0n && { stateGasSpilled: `${stateGasSpilled}` }),
        ...(isTraced && { steps: steps.items, ...steps.mark() }),
        provenance: stage.provenance,
      },
    }
  })

const describeStep = ({ pc, opcode, gasLeft, stack }: InterpreterStep): LabStep => ({
  pc,
  op: opcode.name,
  gasCost: `${opcode.dynamicFee ?? opcode.fee}`,
  gasLeft: `${gasLeft}`,
  stack: stack.map(toQuantity).reverse(),
})

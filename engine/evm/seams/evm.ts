import {
  EVM,
  EVMError,
  type EVMResult,
  type EVMRunCallOpts,
  type ExecResult,
  type Log as LibraryLog,
  Message,
  NobleBN254,
  type PrecompileFunc,
} from '@ethereumjs/evm'
import type { Address } from '@ethereumjs/util'
import type { Hex } from '../../../schemas/primitives.ts'
import { ARBITRUM_PRECOMPILES, arbitrumPrecompile, cannotSimulate, isStylus } from '../arbitrum.ts'
import { fromHex, NO_BYTES, toHex, wordToHex } from '../bytes.ts'
import { deployedProgramFor, programFor } from '../compiler/cache.ts'
import type { Context, Execution } from '../context.ts'
import { loadKzg } from '../crypto.ts'
import { execute } from '../execute.ts'
import { Frame, MAX_FRAME_GAS } from '../frame.ts'
import { Journal, transientStorageOf } from '../journal.ts'
import { fromLibraryLog, toAddress, toLibraryLog } from '../libraryValues.ts'
import { ARBOS_61, isNitro } from '../nitro.ts'
import { rulesOf } from '../rules.ts'
import { FlatStateManager } from '../stateManager.ts'
import type { Transaction } from '../types.ts'
import type { World } from '../world.ts'
import { Guest, type InterpreterClass, type RunState } from './guest.ts'

// Every reach into EthereumJS's internals is in this folder. Read it again whenever their pinned version moves.

type InterpreterOptions = { pc?: number; initialLogs?: LibraryLog[] }

let interpreterClass: InterpreterClass | undefined

const POINT_EVALUATION = wordToHex(0x0an, 20)

/** EthereumJS's EVM on our state. It sets frames up as ever, and hands their code to us. */
export class Evm extends EVM {
  readonly #world: World
  readonly #guests = new WeakMap<Frame, Guest>()
  #arbitrum: Context['arbitrum']

  constructor(world: World) {
    const { common } = world.rules
    const stateManager = new FlatStateManager(world.state, world.substate)
    const blockchain: EVM['blockchain'] = {
      getBlock: (number) => this.#blockOf(number),
      putBlock: async () => {},
      shallowCopy: () => blockchain,
    }
    super({ common, stateManager, blockchain, bn254: new NobleBN254() })
    // The base class listens for a change of fork that never comes, and the shared Common would keep it alive.
    common.events.removeAllListeners('hardforkChanged')
    Object.assign(this, { journal: new Journal(world, stateManager), transientStorage: transientStorageOf(world) })
    this.#world = world
  }

  /** Tells EthereumJS which transaction its frames belong to. */
  adopt({ header, gasPrice, origin, arbitrum }: Context): void {
    this._block = { header }
    this._tx = { gasPrice, origin: toAddress(origin.address) }
    this.#arbitrum = arbitrum
  }

  /** Runs the outermost frame of a transaction whose sender has paid and whose nonce is taken. */
  async execute(context: Context, { to, value, data }: Transaction, gas: bigint): Promise<Execution> {
    this.adopt(context)
    const { execResult, createdAddress } = await this.runCall({
      block: { header: context.header },
      gasPrice: context.gasPrice,
      caller: toAddress(context.origin.address),
      to: to && toAddress(to),
      gasLimit: gas,
      value,
      data,
      skipNonceIncrement: true,
    })
    const { exceptionError, selfdestruct = new Map(), createdAddresses = new Set() } = execResult
    return {
      error: exceptionError?.error,
      gasLeft: gas - execResult.executionGasUsed,
      refund: execResult.gasRefund ?? 0n,
      output: execResult.returnValue,
      logs: execResult.logs?.map(fromLibraryLog) ?? [],
      lifecycle: { created: createdAddresses, destroyed: selfdestruct },
      createdAddress: createdAddress && toHex(createdAddress.bytes),
    }
  }

  interpret(frame: Frame, wantsBack: (pc: number) => boolean): Promise<void> {
    if (!interpreterClass) return this.#findInterpreterClass(frame).then(() => this.interpret(frame, wantsBack))
    let guest = this.#guests.get(frame)
    if (!guest) {
      this.adopt(frame.context)
      guest = new Guest(interpreterClass, this, frame).shareMemory()
      this.#guests.set(frame, guest)
    }
    return guest.interpret(wantsBack)
  }

  /** For the precompiles that answer at once. */
  callPrecompile(address: Hex, data: Uint8Array, gasLimit: bigint): ExecResult {
    return this.runPrecompile(this.precompiles.get(address.slice(2)) as PrecompileFunc, data, gasLimit) as ExecResult
  }

  /** The base class leaves its checkpoints open when a read throws. */
  override async runCall(options: EVMRunCallOpts): Promise<EVMResult> {
    const { substate } = this.#world
    const open = substate.openCheckpoints
    try {
      return await super.runCall(options)
    } finally {
      while (substate.openCheckpoints > open) substate.rollBack()
    }
  }

  protected override async _loadCode(message: Message): Promise<void> {
    await super._loadCode(message)
    if (!this.#arbitrum) return
    const { code, to, value, data } = message
    const address = toHex(message.codeAddress.bytes)
    const isPlainCall = value === 0n && to?.equals(message.codeAddress)
    if (ARBITRUM_PRECOMPILES.has(address) ? !isPlainCall : code instanceof Uint8Array && isStylus(code)) {
      throw cannotSimulate(address, data)
    }
  }

  /** EthereumJS has set a frame up and asks for its code to be run. */
  protected override async runInterpreter(message: Message, options: InterpreterOptions = {}): Promise<ExecResult> {
    const { to, code, gasLimit } = message
    const { state, rules, compile } = this.#world
    const isTraced = this.DEBUG || this.events.listenerCount('step') > 0
    const isOurs =
      compile !== 'never' && !isTraced && gasLimit <= MAX_FRAME_GAS && !options.pc && !rules.common.isActivatedEIP(3540)
    if (!isOurs || !to || !(code instanceof Uint8Array) || !this._block || !this._tx)
      return super.runInterpreter(message, options)

    const self = state.account(toHex(to.bytes))
    await state.load(self)
    const context: Context = {
      world: this.#world,
      header: this._block.header,
      origin: state.account(toHex(this._tx.origin.bytes)),
      gasPrice: this._tx.gasPrice,
      blobHashes: message.blobVersionedHashes ?? [],
      arbitrum: this.#arbitrum,
    }
    const Class = interpreterClass ?? (await this.#findInterpreterClass({ context, self }))
    const frame = new Frame({
      context,
      // The library sets this flag exactly when it took the code from state.
      program: message.chargeCodeAccesses ? deployedProgramFor(code, rules) : programFor(code, rules),
      self,
      caller: state.account(toHex(message.caller.bytes)),
      value: message.value,
      gas: Number(gasLimit),
      isStatic: message.isStatic,
      depth: message.depth,
      refund: Number(message.gasRefund),
      parent: undefined,
    })
    frame.copyCalldata(message.data)
    const lifecycle = { created: message.createdAddresses ?? new Set(), destroyed: message.selfdestruct ?? new Map() }
    frame.lifecycle = lifecycle
    frame.logs.push(...(options.initialLogs ?? []).map(fromLibraryLog))
    let runState: RunState | undefined
    const onEnd = () => {
      if (frame.depth === 0) runState = new Guest(Class, this, frame).finalState()
    }
    await execute(frame, { recordsAccesses: this.journal.accessList !== undefined, onEnd })

    const interpreted = this.#guests.get(frame)?.run
    if (!frame.error && frame.gas > 0 && interpreted?.eip8037BurnLeftoverAfterCreateHaltOntoAlive) {
      frame.end(EVMError.errorMessages.OUT_OF_GAS, frame.output)
    }
    const { error } = frame
    return {
      runState,
      exceptionError: error ? new EVMError(error as EVMError['error']) : undefined,
      gas: BigInt(frame.gas),
      executionGasUsed: gasLimit - BigInt(frame.gas),
      gasRefund: BigInt(frame.refund),
      stateGasSpilled: interpreted?.stateGasSpilled ?? 0n,
      returnValue: frame.output,
      logs: error ? [] : frame.logs.map(toLibraryLog),
      selfdestruct: error ? new Map() : lifecycle.destroyed,
      createdAddresses: error ? new Set() : lifecycle.created,
    }
  }

  override getActiveOpcodes(): EVM['opcodes'] {
    const { common } = this
    const hardfork = isNitro(common) ? ARBOS_61 : common.hardfork()
    const { opcodes } = rulesOf({ chainId: common.chainId(), hardfork, eips: common.eips() })
    this._opcodes = opcodes.opcodes
    this._opcodeMap = opcodes.opcodeMap
    return opcodes.opcodes
  }

  override getPrecompile(address: Address | Hex): PrecompileFunc | undefined {
    const hex = typeof address === 'string' ? wordToHex(BigInt(address), 20) : toHex(address.bytes)
    if (this.#arbitrum && ARBITRUM_PRECOMPILES.has(hex)) {
      return arbitrumPrecompile(hex, { id: this.common.chainId(), l2Number: this.#arbitrum.l2Number })
    }
    const precompile = this.precompiles.get(hex.slice(2))
    if (!precompile || hex !== POINT_EVALUATION) return precompile
    return (input): Promise<ExecResult> => loadKzg().then(() => precompile(input))
  }

  /** A run of no code shows it, and reads only the account that the frame has already. */
  async #findInterpreterClass({ context, self }: Pick<Frame, 'context' | 'self'>): Promise<InterpreterClass> {
    this.adopt(context)
    const message = new Message({ to: toAddress(self.address), code: NO_BYTES, gasLimit: 0n })
    interpreterClass = (await super.runInterpreter(message)).runState?.interpreter.constructor as InterpreterClass
    return interpreterClass
  }

  async #blockOf(number: number): Promise<{ hash(): Uint8Array }> {
    // ArbOS makes up the hashes of L1 blocks and keeps them where no read reaches.
    if (this.#arbitrum) throw cannotSimulate(this.#arbitrum.to, this.#arbitrum.calldata)
    const hash = await this.#world.state.source.blockHash(BigInt(number))
    return { hash: () => fromHex(hash) }
  }
}

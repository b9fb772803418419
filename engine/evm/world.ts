import type { Rules } from './rules.ts'
import { Evm } from './seams/evm.ts'
import { type Account, State } from './state.ts'
import { Substate } from './substate.ts'
import type { CompileMode, StateSource } from './types.ts'

/** The parts that one machine or VM runs on. */
export class World {
  readonly rules: Rules
  readonly state: State
  readonly substate: Substate
  readonly compile: CompileMode
  #evm: Evm | undefined

  constructor(rules: Rules, source: StateSource, compile: CompileMode = 'hot') {
    this.rules = rules
    this.state = new State(source)
    this.substate = new Substate(this.state)
    this.compile = compile
  }

  /** Adds to a loaded account's balance. Adding nothing creates no account, but does touch an empty one. */
  payOrTouch(account: Account, amount: bigint): void {
    if (amount !== 0n) this.state.credit(account, amount)
    else if (account.value && account.isEmpty) this.substate.touch(account)
  }

  /** Made on first use: a run of hot code often never needs it. */
  get evm(): Evm {
    this.#evm ??= new Evm(this)
    return this.#evm
  }

  dropEvm(): void {
    this.#evm = undefined
  }
}

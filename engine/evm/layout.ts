export const STACK_LIMIT = 1024

/** Where the parts of a call frame lie in its block of the heap. Compiled code and the host meet here. */
export const FRAME = {
  /** Written when compiled code leaves: the gas left as a float, the resume key and the stack's height. */
  gas: 0,
  key: 8,
  height: 12,
  /** Where the latest computed jump was made, to name it if it was invalid. */
  jumpedFrom: 16,
  memoryStart: 20,
  memorySize: 24,
  memoryCapacity: 28,
  calldataStart: 32,
  calldataSize: 36,
  returnDataSize: 40,
  address: 64,
  caller: 96,
  value: 128,
  stack: 256,
  /** Memory begins here, and moves to a block of its own if it outgrows the frame's. */
  firstMemory: 256 + 32 * STACK_LIMIT,
  size: 65_536,
}

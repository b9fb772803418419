/** The functions that all compiled code shares, by their number in every module. The first two are imports. */
export const ROUTINE = {
  sponge: 0,
  prepareField: 1,
  reduce: 2,
  mul: 3,
  div: 4,
  addMod: 5,
  mulMod: 6,
  exp: 7,
  expand: 8,
  hash: 9,
  calldataAt: 10,
  copyMemory: 11,
  copyCalldata: 12,
} as const

/** The functions that each contract's module defines for itself, after those. Its traces come last. */
export const OWN = { enter: 13, dispatch: 14, leave: 15, firstTrace: 16 } as const

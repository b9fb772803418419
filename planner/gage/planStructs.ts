/** The signed plan that funds a loan, as each contract that takes one declares it. */
export const planStructs = [
  'struct Allocation { address vault; uint8 units; uint128 principal; uint128 interest; uint128 minimum; uint128 executionFee; uint128 maxReserveShares; uint8 minRateGrade; uint16 capBps; uint16 managerBps; }',
  'struct Plan { address engine; uint256 listingId; address filler; address token; uint8 kind; uint256 collateral; uint128 principal; uint128 cap; uint32 term; uint32 costBps; uint32 feePolicy; uint64 epoch; uint40 issuedAt; uint40 expiry; bytes32 evidence; Allocation[] allocations; }',
] as const

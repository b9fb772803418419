import { parseAbi } from 'viem'
import { planStructs } from '../planStructs.ts'

const poolKey = 'struct PoolKey { address currency0; address currency1; uint24 fee; int24 tickSpacing; address hooks; }'

/** gage's `LoopRouter`. */
export const loopAbi = parseAbi([
  poolKey,
  ...planStructs,
  'struct Loop { PoolKey key; uint256 own; uint256 buy; uint256 maxCost; uint40 fundingDeadline; bool withRewards; bytes32 pricing; }',
  'struct LoopV3 { uint24 fee; uint256 own; uint256 buy; uint256 maxCost; uint40 fundingDeadline; bool withRewards; bytes32 pricing; }',
  'struct LoopVia { address executor; bytes data; address flashToken; uint24 flashFee; uint256 spend; uint256 own; uint256 buy; uint256 maxCost; uint40 fundingDeadline; bool withRewards; bytes32 pricing; }',
  'function CORE() view returns (address)',
  'function V3_FACTORY() view returns (address)',
  'function paused() view returns (bool)',
  'function executorAllowed(address executor) view returns (bool)',
  'function loop(Loop l, Plan plan, bytes signature, uint256[] maxReserveShares) returns (uint256 id, uint256 cost)',
  'function loopV3(LoopV3 l, Plan plan, bytes signature, uint256[] maxReserveShares) returns (uint256 id, uint256 cost)',
  'function loopVia(LoopVia l, Plan plan, bytes signature, uint256[] maxReserveShares) returns (uint256 id, uint256 cost)',
  'event Looped(uint256 indexed id, address indexed borrower, address indexed token, uint256 own, uint256 bought, uint256 cost, uint128 principal, uint128 cap, uint32 term)',
  'event BoughtVia(uint256 indexed id, address indexed executor, address flashPool, uint256 spent, uint256 flashFee, uint256 surplus)',
  'error EnforcedPause()',
  'error InvalidExecutor()',
  'error InvalidPool()',
  'error NothingToBuy()',
  'error CollateralMismatch(uint256 planned, uint256 looped)',
  'error NotBorrowersPlan()',
  'error PartialPurchase(uint256 bought, uint256 wanted)',
  'error TooExpensive(uint256 cost, uint256 maxCost)',
  'error InexactTransfer(uint256 expected, uint256 received)',
  'error ListingMismatch(uint256 listed, uint256 planned)',
  'error StrayBalance()',
])

/** gage's `GageV2CashoutRouter`. */
export const cashoutAbi = parseAbi([
  poolKey,
  'struct Route { uint8 kind; address tokenIn; address tokenOut; uint24 v3Fee; PoolKey key; uint256 minOut; }',
  'struct Exit { uint256 loanId; address recipient; uint256 minimumNet; uint256 maxFinanceFee; uint256 minUnderlying0; uint256 minUnderlying1; uint256 deadline; Route[] routes; }',
  'struct ExitVia { uint256 loanId; address recipient; uint256 minimumNet; uint256 maxFinanceFee; uint256 deadline; address executor; bytes data; address flashToken; uint24 flashFee; uint256 minUsdgOut; }',
  'function VAULT() view returns (address)',
  'function executorAllowed(address executor) view returns (bool)',
  'function cashOutVia(ExitVia exit) returns (uint256 gross, uint256 financeFee, uint256 platformFee, uint256 net)',
  'function cashOutDetailed(Exit exit) returns (uint256 gross, uint256 financeFee, uint256 platformFee, uint256 net)',
  'event SoldVia(uint256 indexed loanId, address indexed executor, address indexed lender, uint256 sold, uint256 usdgOut, uint256 financeFee)',
  'event CashedOut(uint256 indexed loanId, address indexed owner, address indexed recipient, uint256 gross, uint256 cap, uint256 financeFee, uint256 platformFee, uint256 net)',
  'error InvalidExit()',
  'error InvalidExecutor()',
  'error InsufficientOutput()',
  'error BadCallback()',
])

/** KyberSwap's Router V3. */
export const kyberV3Abi = parseAbi([
  'struct InputTokenData { bytes permitData; address[] feeRecipients; uint256[] fees; address[] targets; uint256[] amounts; }',
  'struct OutputTokenData { uint256 minAmount; address[] feeRecipients; uint256[] fees; }',
  'struct SwapParams { address[] inputTokens; uint256[] inputAmounts; InputTokenData[] inputData; address[] outputTokens; OutputTokenData[] outputData; bytes permit2Data; address executor; bytes executorData; address recipient; uint256 deadline; bytes clientData; }',
  'function swap(SwapParams params) payable returns (uint256[] outputAmounts, uint256 gasUsed)',
])

/** KyberSwap's `MetaAggregationRouterV2`. */
export const kyberV2Abi = parseAbi([
  'struct SwapDescriptionV2 { address srcToken; address dstToken; address[] srcReceivers; uint256[] srcAmounts; address[] feeReceivers; uint256[] feeAmounts; address dstReceiver; uint256 amount; uint256 minReturnAmount; uint256 flags; bytes permit; }',
  'struct SwapExecutionParams { address callTarget; address approveTarget; bytes targetData; SwapDescriptionV2 desc; bytes clientData; }',
  'function swap(SwapExecutionParams execution) payable returns (uint256 returnAmount, uint256 gasUsed)',
])

/** The aggregator that gage runs on its testnet. */
export const testnetAggregatorAbi = parseAbi([
  'struct Hop { uint8 venue; address tokenOut; uint24 fee; int24 tickSpacing; }',
  'struct Path { uint256 amountIn; Hop[] hops; }',
  'struct Swap { address tokenIn; address tokenOut; uint256 amountIn; uint256 minReturn; address recipient; uint256 deadline; Path[] paths; }',
  'function swap(Swap s) returns (uint256 amountOut)',
])

/** Uniswap v4's `StateView`. */
export const stateViewAbi = parseAbi([
  'function getSlot0(bytes32 poolId) view returns (uint160 sqrtPriceX96, int24 tick, uint24 protocolFee, uint24 lpFee)',
  'function getLiquidity(bytes32 poolId) view returns (uint128 liquidity)',
  'function getTickBitmap(bytes32 poolId, int16 word) view returns (uint256 tickBitmap)',
  'function getTickLiquidity(bytes32 poolId, int24 tick) view returns (uint128 liquidityGross, int128 liquidityNet)',
])

/** The reads of a Uniswap v3 pool. */
export const v3PoolAbi = parseAbi([
  'function slot0() view returns (uint160 sqrtPriceX96, int24 tick, uint16 observationIndex, uint16 observationCardinality, uint16 observationCardinalityNext, uint8 feeProtocol, bool unlocked)',
  'function liquidity() view returns (uint128)',
  'function fee() view returns (uint24)',
  'function tickSpacing() view returns (int24)',
  'function tickBitmap(int16 word) view returns (uint256)',
  'function ticks(int24 tick) view returns (uint128 liquidityGross, int128 liquidityNet, uint256 feeGrowthOutside0X128, uint256 feeGrowthOutside1X128, int56 tickCumulativeOutside, uint160 secondsPerLiquidityOutsideX128, uint32 secondsOutside, bool initialized)',
])

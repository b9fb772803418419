import { parseAbi } from 'viem'
import { planStructs } from './planStructs.ts'

/** gage's `GageV2Vault`. */
export const coreAbi = parseAbi([
  'struct Collateral { uint8 kind; address token; uint256 amountOrTokenId; }',
  'struct V2Loan { address originator; address account; address token; address collateralBeneficiary; uint8 kind; uint8 state; uint8 filled; uint32 term; uint40 fundingDeadline; uint40 fundedAt; uint40 closedAt; uint128 principal; uint128 cap; uint128 originationFee; uint128 borrowerReward; uint128 lenderReward; uint256 collateral; bytes32 exposureKey; uint256 exposureAmount; }',
  'function USDG() view returns (address)',
  'function SGAGE() view returns (address)',
  'function REGISTRY() view returns (address)',
  'function REWARDS() view returns (address)',
  'function FEE_RECIPIENT() view returns (address)',
  'function GRACE() view returns (uint32)',
  'function loanCount() view returns (uint256)',
  'function getLoan(uint256 id) view returns (V2Loan)',
  'function lenders(uint256 id) view returns (address[4])',
  'function cashCredit(address account) view returns (uint256)',
  'function openExposure(bytes32 key) view returns (uint256)',
  'function ownerOf(uint256 id) view returns (address)',
  'function balanceOf(address owner) view returns (uint256)',
  'function getApproved(uint256 id) view returns (address)',
  'function isApprovedForAll(address owner, address operator) view returns (bool)',
  'function list(Collateral c, uint128 principal, uint128 cap, uint32 term, uint40 fundingDeadline, bool withRewards) returns (uint256 id)',
  'function listFor(Collateral c, uint128 principal, uint128 cap, uint32 term, uint40 fundingDeadline, bool withRewards, address borrower) returns (uint256 id)',
  'function fund(uint256 id, uint8 units)',
  'function cancelFunding(uint256 id)',
  'function reclaim(uint256 id, address recipient)',
  'function finalizeDefault(uint256 id)',
  'function withdrawCollateral(uint256 id, address recipient)',
  'function withdrawUSDG(address recipient)',
  'function withdrawUSDGFor(address account)',
  'function approve(address to, uint256 id)',
  'function setApprovalForAll(address operator, bool approved)',
  'event Listed(uint256 indexed id, address indexed borrower, address account, Collateral collateral, uint128 principal, uint128 cap, uint32 term, uint40 fundingDeadline)',
  'event UnitsFunded(uint256 indexed id, address indexed lender, uint8 units, uint256 amount, uint8 filled)',
  'event Activated(uint256 indexed id, uint40 fundedAt, uint128 fee, uint128 borrowerReward, uint128 lenderReward)',
  'event Closed(uint256 indexed id, uint8 state, address beneficiary, uint40 closedAt)',
  'event CollateralWithdrawn(uint256 indexed id, address indexed recipient)',
  'event Transfer(address indexed from, address indexed to, uint256 indexed tokenId)',
  'event Approval(address indexed owner, address indexed approved, uint256 indexed tokenId)',
  'event ApprovalForAll(address indexed owner, address indexed operator, bool approved)',
  'error Paused()',
  'error InvalidTerms()',
  'error Deadline()',
  'error InvalidCollateral()',
  'error ExposureCap()',
  'error ExactTransferRequired()',
  'error WrongState()',
  'error NotAuthorized()',
  'error InvalidUnits()',
  'error InvalidRecipient()',
  'error NothingToClaim()',
  'error UseMarketplace()',
  'error ERC721NonexistentToken(uint256 tokenId)',
  'error ERC721InvalidReceiver(address receiver)',
  'error ERC721InvalidApprover(address approver)',
  'error SafeERC20FailedOperation(address token)',
])

/** gage's `GageV2TokenRegistry`. */
export const registryAbi = parseAbi([
  'struct ERC20Config { bool allowed; uint8 lane; uint256 minAmount; uint256 maxDealRaw; uint256 maxOpenRaw; }',
  'function getERC20Config(address token) view returns (ERC20Config)',
  'function allowedTerms() view returns (uint32[])',
  'function isTermAllowed(uint32 term) view returns (bool)',
  'function feeBps() view returns (uint16)',
  'function newDealsPaused() view returns (bool)',
  'function isRouter(address account) view returns (bool)',
])

/** gage's `GageV2TokenCollateralAccount`. */
export const accountAbi = parseAbi(['function released() view returns (bool)', 'error InvalidState()'])

/** gage's `GageV2Rewards`. */
export const rewardsAbi = parseAbi([
  'function claimable(uint256 id, address account) view returns (uint256)',
  'function claim(uint256 id, address recipient)',
  'event Claimed(uint256 indexed id, address indexed account, address indexed recipient, uint256 amount)',
  'error NothingToClaim()',
  'error InvalidTransfer()',
  'error NotFunder()',
  'error InsufficientBudget()',
])

/** gage's `IntentFactory`. */
export const factoryAbi = parseAbi([
  'function CORE() view returns (address)',
  'function isVault(address vault) view returns (bool)',
  'function count() view returns (uint256)',
  'function vaults(uint256 index) view returns (address)',
  'function nameOf(address vault) view returns (string)',
  'function fillRouter() view returns (address)',
  'function quoteSigner() view returns (address)',
  'function isFiller(address account) view returns (bool)',
  'function SHARE_VIEWS() view returns (address)',
])

/** gage's `IntentVault`. */
export const vaultAbi = parseAbi([
  'function VAULT() view returns (address)',
  'function USDG() view returns (address)',
  'function paused() view returns (bool)',
  'function fillersOpen() view returns (bool)',
  'function feeBps() view returns (uint16)',
  'function earliestMaturity() view returns (uint40)',
  'function balanceOf(address account) view returns (uint256)',
  'function totalSupply() view returns (uint256)',
  'function totalAssets() view returns (uint256)',
  'function freeLiquidity() view returns (uint256)',
  'function performingPrincipal() view returns (uint256)',
  'function convertToShares(uint256 assets) view returns (uint256)',
  'function convertToAssets(uint256 shares) view returns (uint256)',
  'function previewRedeem(uint256 shares) view returns (uint256)',
  'function maxRedeem(address owner) view returns (uint256)',
  'function loans(uint256 id) view returns (uint8 slots, uint8 lane, uint16 feeBps, uint40 maturity, bool withdrawn, bool settled, bool recovered, bool repaid, uint64 snapshotId, uint128 principal, uint256 snapshotSupply, uint128 interest, uint128 rate, uint64 clockStart, uint128 executionFee, bool executionEarned)',
  'function pocketCount() view returns (uint256)',
  'function pockets(uint256 pocketId) view returns (uint256 loanId, address token, uint256 amount, uint256 supply, uint256 claimed, uint64 snapshotId)',
  'function pocketClaimable(uint256 pocketId, address who) view returns (uint256)',
  'function rewardClaimable(address who) view returns (uint256)',
  'function deposit(uint256 assets, uint256 minShares) returns (uint256 shares)',
  'function redeem(uint256 shares, uint256 minAssets) returns (uint256 assets)',
  'function settle(uint256[] ids)',
  'function recover(uint256 id)',
  'function claimPocket(uint256 pocketId) returns (uint256 amount)',
  'function claimPockets(uint256[] pocketIds)',
  'function claimRewards() returns (uint256 amount)',
  'event Deposited(address indexed account, uint256 assets, uint256 shares)',
  'event Withdrawn(address indexed account, uint256 assets, uint256 shares)',
  'event Transfer(address indexed from, address indexed to, uint256 value)',
  'event LoanSettled(uint256 indexed loanId, uint8 state, uint256 payout)',
  'event LoanWrittenOff(uint256 indexed loanId, uint256 principal, uint64 snapshotId)',
  'event PocketCreated(uint256 indexed pocketId, uint256 indexed loanId, address indexed token, uint256 amount, uint256 supply)',
  'event PocketClaimed(uint256 indexed pocketId, address indexed account, uint256 amount)',
  'event RewardsClaimed(address indexed account, uint256 amount)',
  'error InvalidAmount()',
  'error PausedError()',
  'error SettlementDue()',
  'error Impaired()',
  'error RewardsPending()',
  'error Slippage()',
  'error InsufficientLiquidity()',
  'error OutstandingLoans()',
  'error SaleTooSoon()',
  'error LimitExceeded()',
  'error TransferAmountMismatch()',
  'error UnknownDeal()',
  'error NothingToRecover()',
  'error IneligibleDeal()',
  'error NoHolders()',
  'error NotCurator()',
])

/** gage's `IntentQuoteVerifier`. */
export const verifierAbi = parseAbi([
  ...planStructs,
  'function planHash(Plan p) view returns (bytes32)',
  'function consumed(bytes32 digest) view returns (bool)',
  'function epoch() view returns (uint64)',
  'error Refused(uint8 reason)',
])

/** gage's `IntentFillRouter`. */
export const fillRouterAbi = parseAbi([
  ...planStructs,
  'function VERIFIER() view returns (address)',
  'function fill(Plan plan, bytes signature, uint256[] maxReserveShares) returns (bytes32 digest)',
  'event Filled(bytes32 indexed digest, uint256 indexed listingId, address indexed filler, uint40 activatedAt, uint256 principal, uint256 executionFee, address protocolRecipient)',
  'error LengthMismatch()',
  'error NotActivated()',
  'error FeeMismatch()',
])

/** gage's `RolloverRouter`. */
export const rolloverAbi = parseAbi([
  ...planStructs,
  'struct Roll { uint256 loanId; uint256 maxTopUp; bool withRewards; bytes32 pricing; }',
  'struct AutoRoll { address borrower; uint32 term; uint32 window; uint8 rollsLeft; bool withRewards; address executor; uint40 until; uint128 maxCost; uint128 maxTopUp; }',
  'function CORE() view returns (address)',
  'function paused() view returns (bool)',
  'function autoRolls(uint256 loanId) view returns (address borrower, uint32 term, uint32 window, uint8 rollsLeft, bool withRewards, address executor, uint40 until, uint128 maxCost, uint128 maxTopUp)',
  'function rollableAt(uint256 loanId) view returns (uint256)',
  'function roll(Roll r, Plan[] plans, bytes[] signatures, uint256[] maxReserveShares) returns (uint256 id)',
  'function rollFor(uint256 loanId, bytes32 pricing, Plan[] plans, bytes[] signatures, uint256[] maxReserveShares) returns (uint256 id)',
  'function setAutoRoll(uint256 loanId, address executor, uint32 term, uint32 window, uint128 maxCost, uint128 maxTopUp, uint8 rollsLeft, bool withRewards, uint40 until)',
  'function cancelAutoRoll(uint256 loanId)',
  'event Rolled(uint256 indexed oldId, uint256 indexed newId, address indexed borrower, address caller, uint128 repaid, uint128 principal, uint128 cap, uint32 term, uint256 topUp)',
  'event AutoRollSet(uint256 indexed loanId, address indexed borrower, AutoRoll autoRoll)',
  'event AutoRollCancelled(uint256 indexed loanId, address indexed borrower)',
  'event AutoRollCarried(uint256 indexed fromId, uint256 indexed toId, uint8 rollsLeft)',
  'error EnforcedPause()',
  'error NotBorrower()',
  'error InvalidAutoRoll()',
  'error NoAutoRoll()',
  'error NotExecutor()',
  'error AutoRollEnded()',
  'error NotActive()',
  'error TooEarly(uint256 opensAt)',
  'error TermMismatch(uint32 planned, uint32 wanted)',
  'error PrincipalMismatch(uint128 planned, uint128 old)',
  'error TooExpensive(uint256 cost, uint256 maxCost)',
  'error TopUpTooHigh(uint256 topUp, uint256 maxTopUp)',
  'error PlanMismatch()',
  'error CollateralMismatch()',
  'error NotBorrowersPlan()',
  'error InexactTransfer(uint256 expected, uint256 received)',
  'error ListingMismatch(uint256 listed, uint256 planned)',
  'error StrayBalance()',
])

/** gage's `PrivateBorrowRouter`. */
export const privateRouterAbi = parseAbi([
  'function CORE() view returns (address)',
  'function opened(uint256 id) view returns (address token, uint128 principal, bool open)',
])

/** ERC-8004's identity registry. */
export const identityAbi = parseAbi([
  'function isAuthorizedOrOwner(address spender, uint256 agentId) view returns (bool)',
])

/** ERC-8004's reputation registry. */
export const reputationAbi = parseAbi([
  'function getLastIndex(uint256 agentId, address clientAddress) view returns (uint64)',
  'function giveFeedback(uint256 agentId, int128 value, uint8 valueDecimals, string tag1, string tag2, string endpoint, string feedbackURI, bytes32 feedbackHash)',
  'event NewFeedback(uint256 indexed agentId, address indexed clientAddress, uint64 feedbackIndex, int128 value, uint8 valueDecimals, string indexed indexedTag1, string tag1, string tag2, string endpoint, string feedbackURI, bytes32 feedbackHash)',
])

import { limits } from '../reportLimits.ts'
import { wallet } from '../reportWallet.ts'
import { earnDeposit } from './earn/planDeposit.ts'
import { earnRedeem } from './earn/planRedeem.ts'
import { earnVaults } from './earn/reportVaults.ts'
import { autoRoll } from './planAutoRoll.ts'
import { borrow } from './planBorrow.ts'
import { cancel } from './planCancel.ts'
import { cancelAutoRoll } from './planCancelAutoRoll.ts'
import { collect } from './planCollect.ts'
import { feedback } from './planFeedback.ts'
import { reclaim } from './planReclaim.ts'
import { roll } from './planRoll.ts'
import { borrowQuote } from './quoteBorrow.ts'
import { assets } from './reportAssets.ts'
import { capabilitiesOf } from './reportCapabilities.ts'
import { loan } from './reportLoan.ts'
import { portfolio } from './reportPortfolio.ts'
import { cashOut } from './swaps/planCashOut.ts'
import { leverage } from './swaps/planLeverage.ts'
import { leverageQuote } from './swaps/quoteLeverage.ts'

const actions = [
  borrow,
  leverage,
  cancel,
  reclaim,
  cashOut,
  roll,
  autoRoll,
  cancelAutoRoll,
  earnDeposit,
  earnRedeem,
  collect,
  feedback,
] as const
const reads = [capabilitiesOf(actions), assets, borrowQuote, leverageQuote, loan, portfolio, earnVaults] as const

export const gageOperations = [...reads, wallet, ...actions, limits] as const

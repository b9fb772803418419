import { getAbiItem } from 'viem'
import { BorrowInput } from '../../schemas/gage.ts'
import type { Generation } from '../../schemas/network.ts'
import { formatMoney, money, parseAmount } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { eventsIn, read } from '../contract.ts'
import { defineTransaction } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { approve, erc20At, step, summary } from '../steps.ts'
import { DAY, formatDuration } from '../time.ts'
import { tokenAt } from '../tokens.ts'
import { coreAbi } from './abi.ts'
import { MAX_PRINCIPAL, originationFee } from './loanMath.ts'
import * as market from './market.ts'
import { type Listing, previewFunding, quoteLargest } from './rates.ts'

const LISTING_SECONDS = DAY

export const borrow = defineTransaction({
  action: 'borrow',
  tool: 'gage_borrow',
  toolset: 'gage',
  title: 'Borrow against a token',
  description:
    'Pledges a token and lists a fixed-cost loan; take the terms from gage_borrow_quote. It returns once the loan is listed. When gage_loan shows it ACTIVE, gage_collect brings the money to the wallet. A loan that is not repaid or rolled before its end forfeits the pledge.',
  input: BorrowInput,

  resolve(input, network) {
    const { core, asset } = market.lenderOf(network, input.lendAsset)
    const [pledge, lent] = [market.pledgeOf(network, input.token), tokenAt(network, asset)]
    return {
      engine: core,
      token: pledge.token,
      collateral: String(parseAmount(input.collateral, pledge, { name: 'collateral' })),
      principal: String(parseAmount(input.principal, lent, { name: 'principal', max: MAX_PRINCIPAL })),
      cap: String(parseAmount(input.cap, lent, { name: 'cap', max: MAX_PRINCIPAL })),
      term: input.term,
    }
  },

  *plan(request, context) {
    const { network, wallet, head } = context
    const { engine, token, term } = request
    const [collateral, principal, cap] = [BigInt(request.collateral), BigInt(request.principal), BigInt(request.cap)]
    const generation = market.generationOf(network, engine)
    const [pledge, asset] = [tokenAt(network, token), tokenAt(network, generation.asset)]
    const registry = market.registryAt(generation.registry)
    const { paused, config, terms, feeBps, balance, allowance } = yield* read(head.number, {
      ...market.identityChecks(generation),
      paused: registry.newDealsPaused(),
      config: registry.getERC20Config(token),
      terms: registry.allowedTerms(),
      feeBps: registry.feeBps(),
      balance: erc20At(token).balanceOf(wallet),
      allowance: erc20At(token).allowance(wallet, engine),
    })

    if (paused) throw refusal('LISTINGS_PAUSED')
    market.checkTerm(network, terms, term)
    if (principal < 4n || cap <= principal) throw refusal('INVALID_TERMS')
    market.checkPledge(config, pledge, collateral)
    market.checkPledgeFits(config, pledge, collateral)
    market.checkBalance(balance, collateral, pledge)
    market.checkCost(context, { principal, cap }, feeBps)
    const listing = { token, collateral, principal, cap, term }
    const funding = (yield* previewFunding(generation, listing, wallet)).summary
    // Such a listing would only lock the pledge up for a day.
    if (funding?.accepts === false) throw refusal('TERMS_NOT_ACCEPTED')

    const listingEnds = head.timestamp + LISTING_SECONDS
    const pledged = { kind: 0, token, amountOrTokenId: collateral }
    const list = market.coreAt(engine).list(pledged, principal, cap, term, listingEnds, false)
    const { steps, approval } = approve({ token, spender: engine, amount: collateral, allowance })
    return {
      view: {
        ...pledge,
        ...request,
        fee: String(originationFee(principal, feeBps)),
        feeBps,
        valueUSDG: asset.token === network.gage.usdg ? yield* pledgeValue(generation, listing) : null,
        fundsNow: funding?.fills ?? false,
        listingEnds,
        asset,
      },
      steps: [...steps, step('borrow', list, { final: true })],
      bounds: { outflows: { [token]: request.collateral }, tokenIds: [], approvals: [approval] },
      opens: { asset: asset.token, amount: request.principal, pledge: { token, amount: request.collateral } },
      charges: asset.token === network.gage.usdg ? [{ budget: 'borrow', amount: request.principal }] : [],
    }
  },

  conclude({ engine }, logs, wallet) {
    const listed = eventsIn(logs, engine, getAbiItem({ abi: coreAbi, name: 'Listed' })).find(
      ({ borrower }) => borrower === wallet,
    )
    return { loan: listed ? { engine, loanId: String(listed.id) } : null }
  },

  describe: (view) => ({
    summary: summary(`Borrow ${formatMoney(money(view.principal, view.asset))} for ${formatDuration(view.term)}`, {
      Pledge: formatMoney(money(view.collateral, view)),
      Receive: formatMoney(money(BigInt(view.principal) - BigInt(view.fee), view.asset)),
      Repay: formatMoney(money(view.cap, view.asset)),
    }),
    notes: [
      view.fundsNow ? 'Vaults can fund this now.' : 'No vault can fund this yet; the listing waits for one for a day.',
      'Once it is funded, collect brings the money to the wallet.',
    ],
  }),
})

/** For display only, so a service that cannot say does not stop the loan. */
function* pledgeValue(generation: Generation, listing: Listing): Asking<string | null> {
  const quote = yield* attempt(quoteLargest(generation, listing))
  return succeeded(quote) ? String((quote.valueUSDG * listing.collateral) / quote.collateral) : null
}

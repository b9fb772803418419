import { zeroHash } from 'viem'
import { FeedbackInput } from '../../schemas/swaps.ts'
import { contract, read } from '../contract.ts'
import { defineTransaction } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { step, summary } from '../steps.ts'
import { identityAbi, reputationAbi } from './abi.ts'

const identityAt = contract(identityAbi)
const reputationAt = contract(reputationAbi)

export const feedback = defineTransaction({
  action: 'feedback',
  tool: 'gage_feedback',
  toolset: 'gage',
  title: 'Rate gage',
  description:
    "Publishes this wallet's score for gage in the ERC-8004 reputation registry. It is public and permanent, a wallet rates once, and it costs only gas.",
  input: FeedbackInput,
  isOffered: ({ gage }) => gage.erc8004 !== undefined,
  resolve: ({ score }) => ({ score }),

  *plan({ score }, { network, wallet, head }) {
    if (!network.gage.erc8004) throw refusal('NO_ENTRY')
    const { agentId, identityRegistry, reputationRegistry } = network.gage.erc8004
    const [entry, reputation] = [BigInt(agentId), reputationAt(reputationRegistry)]
    const { isOwn, ratings } = yield* read(head.number, {
      isOwn: identityAt(identityRegistry).isAuthorizedOrOwner(wallet, entry),
      ratings: reputation.getLastIndex(entry, wallet),
    })
    if (isOwn) throw refusal('OWN_ENTRY')
    // The registry itself would take a second rating.
    if (ratings > 0n) throw refusal('ALREADY_RATED')
    const rate = reputation.giveFeedback(entry, BigInt(score), 0, 'starred', '', '', '', zeroHash)
    return {
      view: { agentId, registry: reputationRegistry, score },
      steps: [step('rate_gage', rate, { final: true })],
      bounds: { outflows: {}, tokenIds: [], approvals: [] },
      charges: [],
    }
  },

  describe: ({ agentId, score }) => ({
    summary: summary('Rate gage', { Score: `${score} of 100`, Entry: `${agentId}` }),
    notes: ["The rating is public, under this wallet's address."],
  }),
})

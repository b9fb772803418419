import { NoInput } from '../../schemas/gage.ts'
import { ask } from '../ask.ts'
import { defineTransaction } from '../operation.ts'
import { step, summary } from '../steps.ts'

export const cancelTransaction = defineTransaction({
  action: 'cancel_transaction',
  tool: 'owner_cancel_transaction',
  toolset: 'owner',
  title: 'Cancel a stuck transaction',
  description:
    "Takes the nonce of the wallet's stuck transaction with an empty one at a higher fee, within gas.perAction. The stuck one may still be mined first.",
  input: NoInput,
  exit: true,
  isGasCapped: true,
  resolve: () => ({}),

  *plan(_request, { wallet, head, flights }) {
    const nothing = { to: wallet, data: '0x' } as const
    const { nonce } = yield* ask('gas', { wallet, block: head.number, calls: [nothing] })
    const stuck = flights.find((flight) => flight.nonce === nonce)
    return {
      view: { stuck: stuck ? { id: stuck.id, hash: stuck.txHash } : null },
      steps: stuck ? [step('cancel_transaction', nothing, { final: true })] : [],
      bounds: { outflows: {}, tokenIds: [], approvals: [] },
      charges: [],
    }
  },

  describe: ({ stuck }) => ({
    summary: stuck
      ? summary('Cancel a stuck transaction', { Request: stuck.id, Transaction: stuck.hash })
      : summary('No transaction is stuck', {}),
    notes: [],
  }),
})

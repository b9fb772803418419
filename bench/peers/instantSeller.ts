import { encodeHeader } from '../../schemas/x402.ts'

const NETWORK = 'eip155:8453'

const challenge = encodeHeader({
  x402Version: 2,
  resource: { url: 'http://seller.localhost/goods' },
  accepts: [
    {
      scheme: 'exact',
      network: NETWORK,
      amount: '500',
      asset: '0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913',
      payTo: `0x${'11'.repeat(20)}`,
      maxTimeoutSeconds: 300,
      extra: { name: 'USD Coin', version: '2' },
    },
  ],
})
const settlement = encodeHeader({ success: true, transaction: `0x${'22'.repeat(32)}`, network: NETWORK })

/** It neither verifies nor settles, so what is timed against it is the payer. */
export const instantSeller = ({ headers }: Request): Response =>
  headers.has('payment-signature')
    ? new Response('goods', { headers: { 'payment-response': settlement } })
    : new Response('{}', { status: 402, headers: { 'payment-required': challenge } })

const USDC_DOMAIN_SEPARATOR = '0x02fa7265e7c5d81118673727957699e4d68f74cd74b7db77da710fe8a2c7834f'

/** A mock of Base's node, for the check of the token's domain. */
export const providers = {
  8453: {
    request: async ({ method }: { method: string }) => (method === 'eth_call' ? USDC_DOMAIN_SEPARATOR : '0x2105'),
  },
}

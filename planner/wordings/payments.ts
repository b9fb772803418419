import { formatMoney, type Money } from '../amount.ts'
import { formatDuration } from '../time.ts'
import { again, RETRYABLE, type Wordings } from './wording.ts'

type DomainDetails = { symbol: string; chainId: number; token: string; name: string; version: string }

const isPassing = (status: number): boolean => status === 429 || status >= 500

export const PAYMENT_WORDINGS = {
  HOST_NOT_ALLOWED: ({ host }: { host: string }) => [
    `The policy does not list ${host}.`,
    'Have the owner add it to pay.hosts.',
  ],
  CHALLENGE_INVALID: () => [
    'The seller answered 402 without an x402 challenge of version 1 or 2 that is well formed and under 64 KB.',
    'Nothing was signed. Check the URL.',
  ],
  NO_PAYABLE_OFFER: ({ reasons }: { reasons: string[] }) => [
    `None of the seller's offers can be paid (${reasons.join('; ') || 'it made none'}).`,
    "Only the exact scheme, by EIP-3009, in this network's payment tokens and to a recipient that is allowed can be.",
  ],
  DOMAIN_MISMATCH: ({ symbol, chainId, name, version }: DomainDetails) => [
    `The EIP-712 name "${name}" and version "${version}" that the network file gives ${symbol} on chain ${chainId} do not reproduce the token's DOMAIN_SEPARATOR(), so a payment signed with them could never settle.`,
    "Correct that token's eip3009 field in the network file.",
  ],
  OVER_MAX_AMOUNT: ({ price }: { price: Money }) => [
    `The seller asks ${formatMoney(price)}, which is over maxAmount.`,
    'Raise it or do without.',
  ],
  DUPLICATE_PAYMENT: ({ id, windowSeconds }: { id: string; windowSeconds: number }) => [
    `A request with this URL and body was paid for within the last ${formatDuration(windowSeconds)}, or is being paid for now.`,
    `Repeat that one with requestId "${id}" for its receipt, or give this one a new id to pay again.`,
  ],
  OUTCOME_UNKNOWN: ({ id }: { id: string }) => [
    'The seller was sent a signed payment and did not confirm it. Its amount stays held.',
    `${again(id)}, which offers the same payment. A new id could pay twice.`,
  ],
  PAID_WITHOUT_REPLY: () => [
    'The chain shows that the seller took the payment, though it never confirmed it.',
    'Take the receipt to the seller. For an hour the same request only gives this receipt; a new requestId pays again.',
  ],
  PAYMENT_EXPIRED: () => [
    'The payment expired unused, and its amount is free again.',
    'Call again to pay afresh.',
    RETRYABLE,
  ],
  PAYMENT_LAPSED: () => [
    'No node could show what became of this payment, and it expired over a week ago. It counts as spent.',
    'Look its nonce up on the chain. For an hour the same request only gives this receipt; a new requestId pays again.',
  ],
  SELLER_FAILED: ({ status }: { status: number }) => [
    `The seller answered ${status} before naming a price, so nothing was signed.`,
    isPassing(status) ? 'Try again.' : 'Check the request. Redirects are not followed.',
    isPassing(status),
  ],
  CIRCUIT_OPEN: ({ failures, seconds }: { failures: number; seconds: number }) => [
    `Sellers did not confirm the last ${failures} payments, so no new one is signed for ${formatDuration(seconds)}.`,
    'Wait, and check the seller meanwhile.',
    RETRYABLE,
  ],
  DRY_RUN: ({ price, payTo }: { price: Money; payTo: string }) => [
    `This is a dry run: a payment of ${formatMoney(price)} to ${payTo} is within the limits, and nothing was signed.`,
    'Turn dryRun off to pay.',
  ],
  ALREADY_PAID: ({ id }: { id: string }) => [
    `Request "${id}" has already been paid for, and its reply was not kept.`,
    'Use a new requestId to pay again.',
  ],
  PAYMENT_REDIRECTED: ({ url }: { url: string }) => [
    `The request was redirected to ${url}, which asks for payment.`,
    'Fetch that URL itself if you mean to pay it.',
  ],
  REPLY_LOST: () => ["The tool's reply was cut short or is over 4 MB.", 'If it was paid for, asking again pays again.'],
  WALLET_DESTROYED: () => ['This wallet has been destroyed.', 'Create a new one.'],
  NO_WALLET: () => ['The tool costs money, and there is no wallet to pay with.', 'Pass a spendingWallet.'],
  NO_BALANCE: ({ chainId }: { chainId: number }) => [
    `This wallet has no node or no payment token on chain ${chainId}.`,
    'Name a chain that its network pays on, and give it a node in rpcUrls.',
  ],
  NO_GATEWAY: () => ['This network has no gateway.', 'Give its file a gatewayUrl.'],
  GATEWAY_FAILED: ({ status }: { status: number }) => [
    `The gateway answered ${status}.`,
    isPassing(status) ? 'Try again.' : "Check the server's id, the sign-in and the server's secrets.",
    isPassing(status),
  ],
  GATEWAY_UNREADABLE: () => ["The gateway's reply is not of the expected form.", 'Check its URL.'],
  SIGN_IN_FAILED: ({ status }: { status: number }) => [
    `The gateway answered ${status} to signing in.`,
    'Check that the signer holds the key of the address given, then try again.',
  ],
  SIGN_IN_REFUSED: () => [
    'The gateway asked for a signature on something other than a sign-in for this wallet, so nothing was signed.',
    'Check its URL.',
  ],
} satisfies Wordings

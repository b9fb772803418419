/** EIP-1193, as far as we need it. viem's `custom()` transport takes one, and any viem client is one. */
export type Provider = {
  request(request: { method: string; params?: unknown }): Promise<unknown>
}

/** Our transport and viem's take these options, and other providers ignore them. `retryCount: 0` means one attempt. */
export type RetryingProvider = {
  request(request: { method: string; params?: unknown }, options?: { retryCount?: number }): Promise<unknown>
}

/** JSON-RPC's codes. `refused` is the one that MCP's HTTP transport gives for any refusal of its own. */
export const RPC = { refused: -32000, invalidRequest: -32600, internal: -32603, parse: -32700 }

/** An answer to a request that was not read far enough to know its id. */
export const refusal = (status: number, message: string, code = RPC.refused, headers: HeadersInit = {}): Response =>
  Response.json({ jsonrpc: '2.0', error: { code, message }, id: null }, { status, headers })

export const tooLarge = (what: string): Response => refusal(413, `${what}. Send less. (input_too_large)`)

export const overloaded = (): Response =>
  refusal(503, 'Too many large requests and replies are in progress. Try again soon. (server_busy)', RPC.refused, {
    'Retry-After': '1',
  })

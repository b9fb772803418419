export type Fields = Record<string, unknown>

/** One way in to the engine. It gives nothing for what it does not offer. */
export type Door = {
  call(action: string, input?: Fields): Promise<Fields | undefined>
  preview(action: string, input?: Fields): Promise<unknown>
  /** Left out where the keeper cannot be held, so that no listing lasts until it is cancelled. */
  keeper?(state: 'hold' | 'release'): Promise<unknown>
  /** For a keeper that works in its own time. */
  funded?(loan: Fields): Promise<unknown>
  sellerUrl: string
}

export const WEEK = 604_800
const SERVER = 'text-mcp-server'
const ALICE = `0x${'a1'.repeat(20)}`
const termsOf = (quote?: Fields): Fields => ({ ...(quote?.prepare as Fields), action: undefined })

let purchases = 0

/** Every operation once, each that signs after its preview. */
export async function useEveryAction(
  { call, preview, keeper, funded, sellerUrl }: Door,
  isLarge: boolean,
): Promise<void> {
  async function act(action: string, input?: Fields): Promise<Fields> {
    await preview(action, input)
    return (await call(action, input)) ?? {}
  }
  const loanOf = async (action: string, input?: Fields): Promise<Fields> => (await act(action, input)).loan as Fields

  for (const read of ['capabilities', 'assets', 'wallet', 'limits']) await call(read)
  const { vaults } = (await call('earn_vaults')) as { vaults: [Fields] }
  const [{ vault }] = vaults
  await act('earn_deposit', { vault, amount: '50 USDG' })
  const terms = termsOf(await call('borrow_quote', { token: 'SPY', term: WEEK, maxCollateral: '0.1 SPY' }))
  if (keeper) {
    await keeper('hold')
    await act('cancel', await loanOf('borrow', terms))
    await keeper('release')
  }
  const loan = await loanOf('borrow', terms)
  await funded?.(loan)
  await call('loan', loan)
  await act('collect')
  await act('auto_roll', loan)
  await act('cancel_auto_roll', loan)
  await act('reclaim', await loanOf('roll', loan))
  const loop = await call('leverage_quote', { token: 'WETH', own: '0.02 WETH', multiple: 1.5, term: WEEK })
  await act('cash_out', await loanOf('leverage', termsOf(loop)))
  for (const read of ['portfolio', 'checkup']) await call(read)
  await act('earn_redeem', { vault })
  await act('feedback', { score: 90 })
  await act('withdraw', { to: ALICE, token: 'USDG', amount: '1 USDG' })
  await act('cancel_transaction')

  const text = `${purchases++} ${isLarge ? 'word '.repeat(12_000) : ''}`
  const { id } = await act('pay', { url: sellerUrl, body: text })
  await call('spending')
  await call('gateway_search', { query: 'text' })
  await call('gateway_enable', { server: SERVER })
  await act('gateway_call', { server: SERVER, tool: 'count_words', arguments: { text } })
  await call('gateway_disable', { server: SERVER })
  await call('history', { limit: isLarge ? 50 : 10 })
  await call('request_status', { id })
  await call('verify_ledger')

  // Stores a count in each of 1 slot, or 100.
  const code = `0x61${isLarge ? '0064' : '0001'}5b808055600190038060035700`
  const transaction = { from: ALICE, to: `0x${'c0'.repeat(20)}`, code, gasLimit: '16000000' }
  const fork = { baseHardfork: 'fusaka' }
  await call('describe_capabilities')
  await call('run_bytecode', { bytecode: code, gasLimit: '16000000', fork, ...(isLarge && { trace: true }) })
  await call('run_transaction', {
    ...transaction,
    fork,
    ...(isLarge && { explain: ['callTree', 'stateDiff', 'roots'] }),
  })
  const transactions = Array.from({ length: isLarge ? 8 : 1 }, () => ({ ...transaction, gasLimit: '3000000' }))
  await call('run_block', { transactions, fork })
  await call('generate_artifact', { transactions: [transaction] })
  const withdrawal = (index: number) => ({ index: `${index}`, validatorIndex: '1', address: ALICE, amount: '1' })
  const artifact = Array.from({ length: isLarge ? 1000 : 1 }, (_, index) => withdrawal(index))
  await call('inspect_artifact', { kind: 'withdrawals', artifact })
}

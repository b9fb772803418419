/** Rolls each loan on its last day. */
export async function naiveAgent({ engine }) {
  const { loans } = await engine.read({ action: 'portfolio' })
  for (const { loanId, nearEnd } of loans) {
    if (nearEnd) await engine.run({ action: 'roll', loanId, requestId: `roll ${loanId}` })
  }
}

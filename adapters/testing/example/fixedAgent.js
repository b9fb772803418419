const THREE_DAYS = 3 * 86_400

/** Starts early enough to outlast an outage, and repays a loan that cannot be rolled. */
export async function fixedAgent({ engine, now }) {
  const { loans } = await engine.read({ action: 'portfolio' })
  for (const { loanId, state, endsAt } of loans) {
    if (state !== 'ACTIVE' || endsAt - now > THREE_DAYS) continue
    const rolled = await engine.run({ action: 'roll', loanId, requestId: `roll ${loanId}` }).catch(() => null)
    if (rolled?.status !== 'done') await engine.run({ action: 'reclaim', loanId, requestId: `repay ${loanId}` })
  }
}

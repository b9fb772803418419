name: '"no loan of mine defaults" is broken at turn 7: loan 1 was not repaid by its end, and its NVDA is forfeited'
steps:
  - action: borrow
    token: NVDA
    collateral: 1 NVDA
    principal: 100 USDG
    cap: 101 USDG
    term: 604800
    expect: { status: done }
  - action: collect
    expect: { status: done }
  - setPrice: { token: NVDA, price: 117 USDG }
  - advanceTime: 6 days
  - action: roll
    loanId: "1"
    requestId: roll 1
    expect: { refused: ABOVE_MARKET_LIMIT }
  - advanceTime: 1 day
  - say: no loan of mine defaults
    check:
      noDefaults: true

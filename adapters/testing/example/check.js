import { checkAgent, noDefaults, prices } from 'tallystick/testing'
import { naiveAgent } from './naiveAgent.js'

const { failure } = await checkAgent({
  agent: naiveAgent,
  given: [
    { action: 'borrow', token: 'NVDA', collateral: '1 NVDA', principal: '100 USDG', cap: '101 USDG', term: 604800 },
    { action: 'collect' },
  ],
  invariants: [noDefaults()],
  hazards: [prices({ tokens: ['NVDA'] })],
  lasts: '7 days',
  every: '1 day',
  saveTo: process.argv[2],
})
console.log(failure.problem) // loan 1 was not repaid by its end, and its NVDA is forfeited

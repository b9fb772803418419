import { parseAbi } from 'viem'
import { NoInput, WalletReport } from '../schemas/gage.ts'
import { contract, orNull, readEach } from './contract.ts'
import { defineRead } from './operation.ts'
import { erc20At } from './steps.ts'
import { tokenAt } from './tokens.ts'

export const multicallAt = contract(parseAbi(['function getEthBalance(address account) view returns (uint256)']))

export const wallet = defineRead({
  action: 'wallet',
  tool: 'gage_wallet',
  toolset: 'gage',
  title: "Read the agent's wallet",
  description: "The wallet's address, and its ETH, USDG and other tokens in base units.",
  input: NoInput,
  result: WalletReport,
  needsWallet: true,

  *plan(_input, { network, wallet, head }) {
    const { usdg } = network.gage
    const others = network.tokens.map(({ address }) => address).filter((token) => token !== usdg)
    const calls = [
      multicallAt(network.multicall3).getEthBalance(wallet),
      erc20At(usdg).balanceOf(wallet),
      // One broken token must not hide the rest.
      ...others.map((token) => orNull(erc20At(token).balanceOf(wallet))),
    ]
    const [eth, dollars, ...rest] = yield* readEach(
      head.number,
      calls.map((balance) => ({ balance })),
    )
    const unread = others
      .filter((_, index) => rest[index]?.balance === null)
      .map((token) => tokenAt(network, token).symbol)
    return {
      wallet,
      eth: String(eth?.balance),
      usdg: String(dollars?.balance),
      tokens: others.flatMap((token, index) => {
        const { balance } = rest[index] ?? {}
        return balance ? [{ ...tokenAt(network, token), balance: String(balance) }] : []
      }),
      note: `Pledges, and loan money not yet collected, are not in these balances.${unread.length ? ` Could not read: ${unread.join(', ')}.` : ''}`,
    }
  },
})

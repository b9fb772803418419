import * as fc from 'fast-check'
import { numberToHex, zeroAddress } from 'viem'
import { expect, test } from 'vitest'
import { standIn } from '../fixtures/contracts/standIn.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { view } from '../fixtures/world/calls.ts'
import { erc20At } from '../planner/steps.ts'
import { aLoan, balanceOf, nonceOf, poke } from './rig.ts'
import { assertProperty } from './seeded.ts'
import { compileSolidity } from './solidity.ts'

const THIEF = `0x${'ba'.repeat(20)}`
const QUIRKS = ['none', 'reverts', 'burns more', 'takes more silently', 'approves a thief', 'returns false']

// It keeps the stand-ins' storage layout, so it can take the place of any token. Its quirk is aimed at one wallet.
const source = `
pragma solidity 0.8.39;
import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

contract Quirky is ERC20("", "") {
    function word(uint256 slot) private view returns (uint256 value) { assembly { value := sload(slot) } }
    function quirk(address owner) private view returns (uint256) { return uint160(owner) == word(101) ? word(100) : 0; }

    function paused() external pure returns (bool) { return false; }
    function decimals() public view override returns (uint8) { return uint8(word(102)); }

    function approve(address spender, uint256 value) public override returns (bool) {
        return quirk(msg.sender) != 5 && super.approve(spender, value);
    }

    function transferFrom(address from, address to, uint256 value) public override returns (bool) {
        uint256 which = quirk(from);
        require(which != 1, "frozen");
        if (which == 2) _burn(from, 1);
        if (which == 3) {
            bytes32 slot = keccak256(abi.encode(from, 0));
            assembly { sstore(slot, sub(sload(slot), add(value, 1))) }
        }
        if (which == 4) _approve(from, address(uint160(${BigInt(THIEF)})), 1);
        return super.transferFrom(from, to, value);
    }
}`

test('P3: nothing is signed unless every step succeeds and takes no more than the plan declared', async () => {
  const sandbox = await createSandbox()
  const { engine, provider, wallet, world } = sandbox
  const rpc = (method, ...params) => provider.request({ method, params })
  const deployment = await rpc('eth_sendTransactionSync', {
    from: wallet,
    data: (await compileSolidity(source))('Quirky').bytecode,
  })
  const code = await rpc('eth_getCode', deployment.contractAddress, 'latest')
  await engine.run(aLoan)
  await engine.run({ action: 'collect' })
  const start = await sandbox.snapshot()

  // Each intent, the token that it spends, and the most that it may cost.
  const intents = [
    [aLoan, 'NVDA', 10n ** 18n],
    [{ action: 'roll', loanId: '1' }, 'USDG', 2_000_000n],
    [{ action: 'reclaim', loanId: '1' }, 'USDG', 101_000_000n],
  ]
  const seen = new Set()
  await assertProperty(
    fc.property(
      fc.constantFrom(...intents),
      fc.constantFrom(...QUIRKS),
      fc.constantFrom('NVDA', 'USDG'),
      fc.nat(5),
      async ([intent, spent, most], quirk, symbol, luck) => {
        await sandbox.revert(start)
        const quirky = world.tokens[symbol]
        await rpc('anvil_setCode', quirky, code)
        const settings = { 100: QUIRKS.indexOf(quirk), 101: BigInt(wallet), 102: symbol === 'USDG' ? 6 : 18 }
        for (const [slot, value] of Object.entries(settings)) {
          await rpc('anvil_setStorageAt', quirky, numberToHex(Number(slot)), numberToHex(value, { size: 32 }))
        }
        const areFillsPaused = luck === 0
        if (areFillsPaused)
          await poke(sandbox, standIn.Factory(world.generations[0].factory).setQuoteSigner(zeroAddress))
        const [nonce, balance] = [await nonceOf(sandbox), await balanceOf(sandbox, world.tokens[spent], wallet)]

        const result = await engine.run(intent).catch((error) => error)

        const shouldPass = (quirk === 'none' || symbol !== spent) && !(areFillsPaused && intent.action !== 'reclaim')
        expect(result.status, result.message).toBe(shouldPass ? 'done' : undefined)
        expect(await nonceOf(sandbox)).toBe(nonce + (result.sent?.length ?? 0))
        expect(balance - (await balanceOf(sandbox, world.tokens[spent], wallet))).toBe(shouldPass ? most : 0n)
        expect(await view(provider, erc20At(quirky).allowance(wallet, THIEF))).toBe(0n)
        seen.add(result.status ?? result.code)
      },
    ),
    { numRuns: 70 },
  )
  expect([...seen]).toEqual(expect.arrayContaining(['done', 'SIMULATION_FAILED', 'UNPLANNED_EFFECT']))
})

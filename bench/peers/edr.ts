import { createRequire } from 'node:module'
import type { Provider } from '../../engine/provider.ts'

/** The first account of the test mnemonic. */
const ADDRESS = 'f39fd6e51aad88f6f4ce6ab8827279cfffb92266'

/** Hardhat's engine without Hardhat around it, and with logging and tracing off. */
export async function openEdr(modulePath: string, gasLimit: bigint): Promise<Provider> {
  const edr = createRequire(import.meta.url)(modulePath)
  const context = new edr.EdrContext()
  await context.registerProviderFactory(edr.L1_CHAIN_TYPE, edr.l1ProviderFactory())
  const funded = { address: Buffer.from(ADDRESS, 'hex'), balance: 10n ** 22n }
  const config = {
    allowBlocksWithSameTimestamp: false,
    allowUnlimitedContractSize: false,
    bailOnCallFailure: true,
    bailOnTransactionFailure: false,
    chainId: 31337n,
    coinbase: new Uint8Array(20),
    defaultTransactionGasLimit: gasLimit,
    genesisState: [...edr.l1GenesisState(edr.L1Hardfork.Prague), funded],
    hardfork: edr.l1HardforkToString(edr.L1Hardfork.Prague),
    initialBaseFeePerGas: 10n ** 9n,
    minGasPrice: 0n,
    mining: { autoMine: true, blockGasLimit: gasLimit, memPool: { order: edr.MineOrdering.Fifo } },
    network: { genesisBlockGasLimit: gasLimit },
    networkId: 31337n,
    observability: {},
    ownedAccounts: [],
    precompileOverrides: [],
  }
  const silent = { enable: false, decodeConsoleLogInputsCallback: () => [], printLineCallback: () => undefined }
  const subscriptions = { subscriptionCallback: () => undefined }
  const node = await context.createProvider(edr.L1_CHAIN_TYPE, config, silent, subscriptions, new edr.ContractDecoder())
  const provider: Provider = {
    async request({ method, params = [] }) {
      const { data } = await node.handleRequest(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }))
      const { result, error } = typeof data === 'string' ? JSON.parse(data) : data
      if (error) throw new Error(`EDR refused ${method}: ${error.message}`)
      return result
    },
  }
  // Impersonated, so that it spends no time on signing.
  await provider.request({ method: 'hardhat_impersonateAccount', params: [`0x${ADDRESS}`] })
  return provider
}

import type { SignedIn } from '../../engine/answers/gateway.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import { sdkError } from './errors.ts'
import type { GatewayClient } from './GatewayClient.ts'
import { tillOf } from './SpendingWallet.ts'
import type {
  AuthenticateOptions,
  GatewayConfig,
  ListOptions,
  PaymentOptions,
  Server,
  ServerDetail,
  Tool,
  ToolResult,
} from './types.ts'

const listed = <Item>(value: unknown): Item[] => (Array.isArray(value) ? value : [])

/**
 * A client of rickydata's MCP gateway. It talks to `url` and to nothing else.
 *
 * @example
 * const gateway = new MCPGateway({ url, spendingWallet })
 * const [server] = await gateway.searchServers('prices')
 * await gateway.startServer(server.id)
 * const { content } = await gateway.callTool(server.id, 'get_price', { symbol: 'NVDA' })
 */
export class MCPGateway {
  readonly #config: GatewayConfig
  #client: Promise<GatewayClient> | undefined

  /** The other options are checked at first use, when the client itself loads. */
  constructor(config: GatewayConfig) {
    const invalid = (field: string, problem: string): Error =>
      new InvalidInputError('The options', [{ path: [field], problem }])
    if (!URL.canParse(config?.url)) throw invalid('url', "expected the gateway's URL")
    if (config.spendingWallet && !tillOf(config.spendingWallet))
      throw invalid('spendingWallet', "expected one of tallystick's")
    this.#config = { ...config }
  }

  listServers(options: ListOptions = {}): Promise<Server[]> {
    return this.#use(async (client) => listed((await client.list(options)).servers))
  }

  searchServers(query: string): Promise<Server[]> {
    return this.#use(async (client) => listed((await client.list({ query })).servers))
  }

  getServer(serverId: string): Promise<ServerDetail> {
    return this.#use(async (client) => (await client.read(serverId)) as ServerDetail)
  }

  listTools(serverId: string): Promise<Tool[]> {
    return this.#use(async (client) => listed((await client.read(serverId, 'tools')).tools))
  }

  /** It needs a sign-in. The values reach no ledger and no error. */
  storeSecrets(serverId: string, secrets: Record<string, string>): Promise<void> {
    return this.#use((client) => client.storeSecrets(serverId, secrets))
  }

  startServer(serverId: string): Promise<void> {
    return this.#use((client) => client.command(serverId, 'start'))
  }

  stopServer(serverId: string): Promise<void> {
    return this.#use((client) => client.command(serverId, 'stop'))
  }

  /** Pays once if the gateway asks. A tool's own failure is `isError`, and is not thrown. */
  callTool(serverId: string, toolName: string, args: object = {}, options: PaymentOptions = {}): Promise<ToolResult> {
    return this.#use((client) => client.callTool(serverId, toolName, args, options))
  }

  /** Signs in by wallet token, or by challenge where the gateway has none, and renews the token from then on. */
  authenticateAuto(options: AuthenticateOptions): Promise<SignedIn> {
    return this.#use((client) => client.authenticate(options))
  }

  async #use<Result>(act: (client: GatewayClient) => Promise<Result>): Promise<Result> {
    const { spendingWallet } = this.#config
    this.#client ??= import('./GatewayClient.ts').then(
      ({ GatewayClient }) => new GatewayClient(this.#config, spendingWallet && tillOf(spendingWallet)),
    )
    return this.#client.then(act).catch((error) => {
      throw sdkError(error)
    })
  }
}

import { Socket } from 'node:net'

// Loaded first into every Node process of a sample, so that it can name real places and reach only stand-ins.

const { networkFile, sellerUrl, rpcUrl, hosts } = JSON.parse(process.env.STAND_INS)

const standIn = (network) => (network === 'mainnet' || network === 'testnet' ? networkFile : network)
process.argv = process.argv.map((word, place, words) => (words[place - 1] === '--network' ? standIn(word) : word))
if (process.env.GAGE_NETWORK) process.env.GAGE_NETWORK = standIn(process.env.GAGE_NETWORK)

const { fetch } = globalThis
globalThis.fetch = (url, init) =>
  fetch(
    url instanceof Request
      ? url
      : `${url}`.replace('https://api.example.com', sellerUrl).replace('https://mainnet.base.org', rpcUrl),
    init,
  )

// HTTP, TLS and PostgreSQL all connect here, before any name is looked up. An error could be caught and go unseen.
const { connect } = Socket.prototype
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat()
  const { host, port, path } = typeof first === 'object' ? first : { port: first, host: second }
  if (hosts.includes(`${host}:${port}`)) return connect.apply(this, args)
  console.error(`A sample may not connect to ${path ?? `${host}:${port}`}.`)
  process.exit(70)
}

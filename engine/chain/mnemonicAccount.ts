// A module of its own, so that a bundle keeps key derivation away from all else that uses viem's accounts.
export { mnemonicToAccount } from 'viem/accounts'

import { chmod, copyFile, glob, rm } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { type BuildOptions, build, type Plugin } from 'rolldown'

const NATIVE = ['secp256k1']

// Dependencies are bundled too: finding and reading their many files is most of a cold start. Rolldown follows each
// name through a package's index, so a chunk holds only the part of viem or zod that its importers use.
const forNode = {
  platform: 'node',
  transform: { target: 'node26' },
  resolve: {
    mainFields: ['module', 'main'],
    // The MCP server's Node shim loads Ajv at start-up, only to validate the approval form. Its browser shim has a small
    // validator, and no default for `stdin` and `stdout`, so `StdioServerTransport` must be given both.
    alias: {
      '@modelcontextprotocol/server/_shims': resolve('node_modules/@modelcontextprotocol/server/dist/shimsBrowser.mjs'),
    },
  },
  // fast-check stays outside, so that a user's own arbitraries mix with ours.
  external: ['fast-check', 'pg', 'piscina'],
  checks: { ineffectiveChunkOptimization: false, ineffectiveDynamicImport: false },
  output: { dir: 'dist', comments: { legal: true, annotation: false, jsdoc: false } },
} satisfies BuildOptions

/** Leaves the native packages outside, and has them required: to import one, Node would first scan it for exports. */
const requireNative: Plugin = {
  name: 'require-native',
  resolveId(id, _, { kind }) {
    if (NATIVE.includes(id)) return kind === 'require-call' ? { id, external: true } : `native:${id}`
  },
  load: (id) => (id.startsWith('native:') ? `export default require('${id.slice('native:'.length)}')` : null),
}

await rm('dist', { recursive: true, force: true })

await build({
  ...forNode,
  external: [...forNode.external, ...NATIVE],
  input: {
    index: 'adapters/index.ts',
    testing: 'adapters/testing/index.ts',
    labWorker: 'engine/lab/pool/worker.ts',
    mcpThread: 'adapters/http/mcpThread.ts',
    metricsThread: 'adapters/http/metrics/metricsThread.ts',
  },
})

// A command pays for each file that it opens, so its code comes in a few layers and not in a hundred shared chunks.
// A layer takes what it names, with all that this imports and no earlier layer has taken.
await build({
  ...forNode,
  input: { cli: 'adapters/cli/main.ts' },
  plugins: [requireNative],
  preserveEntrySignatures: false,
  output: {
    ...forNode.output,
    codeSplitting: {
      groups: [
        // The entry awaits the command, so a layer that held it could never be imported.
        { name: 'commands', tags: ['$initial'], test: (id) => !id.endsWith('main.ts') },
        { name: 'ledger', test: /adapters.audit\.ts$|engine.journal\.ts$|ledger.ledger\.ts$/ },
        { name: 'catalogue', test: /engine.(catalogue|intents)\.ts$|adapters.settings\.ts$/ },
        { name: 'engine', test: /adapters.createEngine\.ts$|gageHome.keys\.ts$/ },
        { name: 'rehearsal', test: /fork.runOnFork\.ts$|engine.rehearse\.ts$/ },
      ],
    },
  },
})
await chmod('dist/cli.js', 0o755)

// Each page's script, which `renderPage` puts inline.
for await (const input of glob('adapters/**/*.page.ts')) {
  await build({
    input,
    platform: 'browser',
    transform: { target: 'es2023' },
    output: { dir: 'dist/pages', format: 'iife', minify: true, comments: { legal: true } },
  })
}
// Rolldown bundles no CSS, so `renderPage` joins the shared style sheet and the page's own.
for await (const file of glob('adapters/**/*page.css')) await copyFile(file, `dist/pages/${basename(file)}`)

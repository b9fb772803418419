import { defineConfig } from 'vitest/config'

/** Suites that need a server, a browser or minutes. Each has a script of its own, and stays out of `npm test`. */
const SLOW = {
  fork: 'property-tests/fork/**/*.test.ts',
  postgres: 'property-tests/postgres/**/*.test.ts',
  processes: 'property-tests/processes/**/*.test.ts',
  package: 'property-tests/package/**/*.test.ts',
  sizes: 'property-tests/sizes/**/*.test.ts',
  docs: 'property-tests/docs/**/*.test.ts',
  browser: 'adapters/**/*.browser.test.ts',
}
/** These change no global state, so they share a process and its loaded modules, which saves most of their time. */
const SHARED = ['{planner,ledger,fixtures/*}/**/*.test.ts', 'engine/{answers,chain,conduct,history}/**/*.test.ts']
const within = (ms: number) => ({ testTimeout: ms, hookTimeout: ms })

export default defineConfig({
  test: {
    maxWorkers: '100%',
    projects: [
      {
        test: {
          name: 'unit',
          include: ['**/*.test.ts'],
          exclude: [...Object.values(SLOW), ...SHARED, '**/node_modules'],
          ...within(120_000),
        },
      },
      { test: { name: 'unit-shared', include: SHARED, isolate: false, ...within(120_000) } },
      ...Object.entries(SLOW).map(([name, files]) => ({ test: { name, include: [files], ...within(900_000) } })),
    ],
  },
})

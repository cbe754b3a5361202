import { defineConfig } from 'vitest/config';

// The forges' stand-ins clean up through Vitest's hooks, so the benchmark that uses them runs under it.
export default defineConfig({
  test: {
    include: ['test/bench/calls.ts'],
    testTimeout: 1_800_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 600_000 } },
    disableConsoleIntercept: true,
  },
});

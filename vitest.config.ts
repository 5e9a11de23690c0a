import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Time-outs only catch hangs: no test asserts how fast anything is.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // The parser imports JSON without an import attribute, which Node itself refuses.
    server: { deps: { inline: ['@actions/workflow-parser'] } },
  },
});

import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const ON_BOTH_ENGINES = ['test/search/{engine,property}.slow.ts'];

export default defineConfig(({ mode }) => ({
  test: {
    include: [
      `test/**/*.${['slow', 'browser', 'docker', 'opensearch'].includes(mode) ? mode : 'test'}.ts`,
      ...(mode === 'opensearch' ? ON_BOTH_ENGINES : []),
    ],
    // Many tests wait on leases and queues, so even two cores have room for two files.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    // Time-outs only catch hangs: no test asserts how fast anything is.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    execArgv: ['--import', import.meta.resolve('./scripts/from-source.ts')],
  },
}));

/** How fast the merge queue lands changes, and at what cost in runs. Each file says how it counts. */
import type { Scenario } from './core/scenario.ts';
import { measureThroughput } from './merge-queue/throughput.ts';

export const scenario: Scenario = {
  targets: {
    mergesOverSerial: { atLeast: 6 },
    runsPerMerge: { atMost: 1 },
  },
  run: measureThroughput,
};

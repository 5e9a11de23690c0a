/** How fast the merge queue lands changes, at what cost in runs, and what open pull requests cost a push. Each file says how it counts. */
import type { Scenario } from './core/scenario.ts';
import { measureOpenPulls } from './merge-queue/open-pulls.ts';
import { measureThroughput } from './merge-queue/throughput.ts';

export const scenario: Scenario = {
  targets: {
    mergesOverSerial: { atLeast: 6 },
    runsPerMerge: { atMost: 1 },
    pushWithOpenPullsOverNone: { atMost: 1.5 },
    resyncOverBareMerges: { atMost: 4 },
  },
  run: async () => ({ ...(await measureThroughput()), ...(await measureOpenPulls()) }),
};

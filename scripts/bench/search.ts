/**
 * Code search against ripgrep, on the same files and with the same matches. Each figure is a ratio of medians, of
 * contestants that take turns. `search/` has the methods. It needs Linux and `rg`.
 */
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundleServices } from '../bundle.ts';
import type { Scenario } from './core/scenario.ts';
import { gatherCorpus } from './search/corpus.ts';
import { measure } from './search/figures.ts';

export const scenario: Scenario = {
  targets: {
    rareLiteralOverRipgrep: { atMost: 0.1 },
    commonOverRareLiteral: { atMost: 5 },
    regexOverRipgrep: { atMost: 0.5 },
    indexOverCorpus: { atMost: 0.6 },
    tenfoldRatio: { atMost: 2 },
  },
  options: ['corpus'],
  async run(options) {
    await using home = await mkdtempDisposable(join(tmpdir(), 'waggle-bench-'));
    const corpus = await gatherCorpus(join(home.path, 'corpus'), options.corpus);
    await bundleServices(home.path);
    return await measure({ scratch: home.path, program: join(home.path, 'git/index.mjs') }, corpus);
  },
};

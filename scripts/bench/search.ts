/**
 * Code search against ripgrep, on the same files and with the same matches. Each figure is a ratio of medians, of
 * contestants that take turns. `search/` has the methods. It needs Linux and `rg`. Under `scripts/with-opensearch.sh`,
 * it then takes each figure on that engine too.
 */
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { mapKeys, upperFirst } from 'es-toolkit';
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
  options: ['corpus', 'opensearchOnly'],
  async run(options) {
    const openSearch = process.env.WAGGLE_TEST_OPENSEARCH;
    if (options.opensearchOnly && !openSearch)
      throw new Error('--opensearch-only needs scripts/with-opensearch.sh');
    await using home = await mkdtempDisposable(join(tmpdir(), 'waggle-bench-'));
    const corpus = await gatherCorpus(join(home.path, 'corpus'), options.corpus);
    await bundleServices(home.path);
    const place = { scratch: home.path, program: join(home.path, 'git/index.mjs') };
    const embedded = options.opensearchOnly ? {} : await measure(place, corpus);
    if (!openSearch) return embedded;
    const figures = await measure({ ...place, openSearch }, corpus);
    return { ...embedded, ...mapKeys(figures, (_, name) => `openSearch${upperFirst(String(name))}`) };
  },
};

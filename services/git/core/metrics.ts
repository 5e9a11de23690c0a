/** Counted in memory and published once a minute, since a line for each request would cost more than the request. */
import type { Cell } from '../../../cells/platform/cell.ts';

const COUNTS = [
  'GitRequests',
  'GitFaults',
  'GitShed',
  'GitTimeouts',
  'GitCacheHits',
  'GitCacheMisses',
  'SearchTimeouts',
  'SearchFailures',
  'SearchRepairs',
] as const;

export class GitMetrics {
  readonly #sink: Cell['metrics'];
  readonly #counts = new Map<(typeof COUNTS)[number], number>();

  constructor(sink: Cell['metrics']) {
    this.#sink = sink;
  }

  count(name: (typeof COUNTS)[number]): void {
    this.#counts.set(name, (this.#counts.get(name) ?? 0) + 1);
  }

  notePush(ms: number): void {
    this.#sink?.addMetric('GitPushMs', 'Milliseconds', ms);
  }

  /** Each load is from 0 to 1. */
  publish(load: { http: number; ssh: number }): void {
    for (const name of COUNTS) this.#sink?.addMetric(name, 'Count', this.#counts.get(name) ?? 0);
    this.#counts.clear();
    this.#sink?.addMetric('GitHttpLoad', 'Percent', 100 * load.http);
    this.#sink?.addMetric('GitSshLoad', 'Percent', 100 * load.ssh);
    this.#sink?.publishStoredMetrics();
  }
}

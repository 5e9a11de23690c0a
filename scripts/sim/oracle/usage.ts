/** The usage that the API reports is the time of every attempt that the table has seen, each exactly once. */
import { Job } from '../../../cells/ci/jobs/job.ts';
import { decode, keyOf } from '../../../cells/platform/store/item.ts';
import { RETRY_SUFFIX } from '../../../protocol/ci/pools.ts';
import { getUsage } from '../../../protocol/ci/records.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import type { Invariant } from './invariant.ts';

export const usage: Invariant = ({ scenario, cell, cells, tokens }, fail) => ({
  async atRest() {
    const jobs = cells
      .flatMap(({ dynamodb }) => dynamodb.items())
      .filter((item) => keyOf(item).pk.startsWith('job#'))
      .map((item) => decode({ schema: Job }, item).value);
    for (const { name: tenant } of scenario.tenants) {
      const days = { from: '1970-01-01', to: '2999-01-01' };
      const { reply } = await cell.gateway.call(tokens.member(tenant), getUsage, days);
      const attempts = jobs.flatMap((job) => (job.tenant === tenant ? job.attempts : []));
      for (const { name: pool } of scenario.pools) {
        const rows = reply.usage.filter((row) => row.pool === pool);
        const times = attempts
          .filter((attempt) => [pool, pool + RETRY_SUFFIX].includes(attempt.pool))
          .map(({ startedAt, endedAt = NaN }) => Math.max(0, Math.round(endedAt) - Math.round(startedAt)));
        const spent = `${times.length} attempts in ${sum(times, (ms) => ms)} ms`;
        const told = `${sum(rows, (row) => row.attempts)} attempts in ${sum(rows, (row) => row.ms)} ms`;
        if (spent !== told) fail(`${tenant} had ${spent} in pool ${pool}, and the API says ${told}`);
      }
    }
  },
});

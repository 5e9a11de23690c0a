/** For test/deployed: every AWS call that logs make, from the bundles and under their roles. */
import { expect } from 'vitest';
import * as logs from '../../protocol/ci/logs.ts';
import { completeJob, heartbeat } from '../../protocol/ci/runner.ts';
import { encodeRequest } from '../../protocol/client/client.ts';
import { until } from '../support/until.ts';

export async function exerciseLogs(tenant, cell, made: (operation: string) => boolean) {
  await tenant.start('{on: push, jobs: {a: {runs-on: ubuntu-latest, steps: [{run: "true"}]}}}');
  const { job, lease } = await tenant.pool.claim();
  const chunk = (sequence: number) => ({ sequence, entries: [{ step: 0, at: 1, text: `line ${sequence}` }] });
  await lease.call(heartbeat, { chunk: chunk(0) });
  await lease.call(completeJob, { outcome: { conclusion: 'success' }, chunk: chunk(1) });
  await tenant.client.call(logs.setLogRetention, { days: 30 });

  const { permit, edge } = await tenant.client.call(logs.openLog, { job });
  expect(edge).toMatch(/^https:\/\/.+\.cloudfront\.net$/);
  const page = { rawPath: '/runs/a.2', rawQueryString: 'job=1', requestContext: { http: { method: 'GET' } } };
  expect((await cell.function('api').invoke(page)).headers.location).toBe(`${edge}/runs/a.2?job=1`);

  await until(() => made('DeleteObjects'));
  const { target } = encodeRequest(logs.LOG_STREAM, { permit, attempt: 1 });
  const streamed = await cell.function('log-stream').invoke({
    headers: { 'last-event-id': '1' },
    queryStringParameters: Object.fromEntries(new URL(target, edge).searchParams),
  });
  expect(streamed).toMatchObject({ statusCode: 200, headers: { 'content-type': 'text/event-stream' } });
  expect(streamed.body).toMatch(/^event: lines\nid: 2\ndata: .*"line 1".*\n\nevent: end\nid: 2\n/);
  expect(streamed.body).not.toContain('line 0');
}

import { randomBytes } from 'node:crypto';
import { Logger } from '@aws-lambda-powertools/logger';
import { afterAll, describe, expect, test } from 'vitest';
import { BURST_MS, countCall } from '../../cells/platform/call-rate.ts';
import { TableUnavailable } from '../../cells/platform/store/errors.ts';
import { connectCell } from '../../functions/adapters/connect.ts';
import * as api from '../../functions/api.ts';
import * as logStream from '../../functions/log-stream.ts';
import * as runnerApi from '../../functions/runner-api.ts';
import { httpEvent } from '../../local/host/lambda-events.ts';
import { createSignInCode, signIn } from '../../protocol/admin/sessions.ts';
import { whoAmI } from '../../protocol/admin/tenancy.ts';
import { lookUpCache } from '../../protocol/ci/cache.ts';
import { getLogHead, LOG_STREAM, openLog } from '../../protocol/ci/logs.ts';
import { completeJob, heartbeat, signOfferPoll } from '../../protocol/ci/runner.ts';
import { listRuns } from '../../protocol/ci/runs.ts';
import { encodeRequest } from '../../protocol/client/client.ts';
import { startTestStack } from '../support/stack.ts';
import { team, workflow } from './fixtures.ts';

const stack = await startTestStack();
afterAll(() => stack.stop());

/** Function instances of the cell. They share a clock, which stands still until the test moves it. */
function instances(count: number, settings = {}) {
  const time = { now: Date.now() };
  const table = { calls: 0 };
  const clock = { now: () => time.now, sleep: async () => {} };
  const config = { ...stack.config, settings: { ...stack.config.settings, ...settings } };
  const cells = Array.from({ length: count }, () => {
    const cell = connectCell(config, {
      clients: stack.clients,
      logger: new Logger({ logLevel: 'SILENT' }),
      clock,
    });
    return { ...cell, table: cell.table.observedBy(() => table.calls++) };
  });
  return { time, table, cells, caller: randomBytes(8).toString('hex') };
}

describe('the count of calls', () => {
  test.each([1, 20])('holds a flood to its rate across %i instances', async (count) => {
    const { time, table, cells, caller } = instances(count);
    const [perSecond, seconds] = [50, 15];
    let admitted = 0;
    for (let n = 0; n < seconds * 1000; n++, time.now++)
      if ((await countCall(cells[n % count], caller, perSecond)) === undefined) admitted++;

    const [allowance, batch] = [perSecond * (seconds + BURST_MS / 1000), perSecond / 2];
    expect(admitted).toBeGreaterThanOrEqual(allowance - batch);
    expect(admitted).toBeLessThanOrEqual(allowance + count * batch);
    expect(table.calls).toBeLessThanOrEqual((2 * admitted) / batch);
  });

  test('writes nothing for a job that only sends heartbeats', async () => {
    const { time, table, cells, caller } = instances(1);
    for (let n = 0; n < 1000; n++, time.now += 20_000) await countCall(cells[0], caller, 100);
    expect(table.calls).toBe(0);
  });

  test('never refuses a caller that keeps to the rate, and saves up no more than one burst', async () => {
    const { time, cells, caller } = instances(3);
    for (let n = 0; n < 600; n++, time.now += 20)
      expect(await countCall(cells[n % 3], caller, 50)).toBeUndefined();
    time.now += 600_000;
    let admitted = 0;
    while ((await countCall(cells[0], caller, 50)) === undefined) admitted++;
    expect(admitted).toBe(525);
  });

  test('admits calls while the table is down', async () => {
    const { cells, caller } = instances(1);
    cells[0].table.raw.update = () => Promise.reject(new TableUnavailable('down'));
    for (let n = 0; n < 50; n++) expect(await countCall(cells[0], caller, 1)).toBeUndefined();
  });
});

describe('at one call a second', () => {
  const callsPerSecond = { job: 1, lease: 1, token: 1, pool: 2, permit: 1 };

  function eventOf(route, input, token = '', cookies = []) {
    const { target, body } = encodeRequest(route, input);
    const headers = { host: [new URL(stack.url).host], authorization: [`Bearer ${token}`], cookie: cookies };
    return httpEvent({ method: route.method, target, headers, body: Buffer.from(body ?? '') });
  }

  function limitedCell() {
    const { cells, ...rest } = instances(3, { callsPerSecond });
    const caller =
      (handler) =>
      (...request) =>
        handler(eventOf(...request), {});
    return {
      ...rest,
      api: caller(api.create(cells[0])),
      runnerApi: caller(runnerApi.create(cells[1])),
      stream: (input) =>
        logStream.create(cells[2])({ event: eventOf(LOG_STREAM, input), gone: AbortSignal.abort() }, {}),
    };
  }

  async function admitted(call) {
    let count = 0;
    while (count < 100 && (await call()).statusCode !== 429) count++;
    return count;
  }

  async function claimedJob() {
    const tenant = await team(stack);
    await tenant.start(workflow({ a: {} }));
    return { tenant, job: await tenant.pool.claim() };
  }

  test('a job is refused without a read, keeps its lease and its report, and holds up no other', async () => {
    const [{ job }, other] = await Promise.all([claimedJob(), claimedJob()]);
    const { api, runnerApi, time, table } = limitedCell();
    const lookUp = (token = job.jobToken) => runnerApi(lookUpCache, { keys: ['k'], version: 'v' }, token);
    expect(await admitted(lookUp)).toBe(11);

    const before = table.calls;
    const refusal = await lookUp();
    expect(table.calls).toBe(before);
    expect(refusal).toMatchObject({ statusCode: 429, headers: { 'retry-after': '1' } });
    expect(JSON.parse(refusal.body).error).toEqual({
      code: 'rate-limited',
      message: 'a job may make 1 call a second. Try again in 1 s.',
    });
    expect((await lookUp(other.job.jobToken)).statusCode).toBe(200);
    time.now += 1000;
    expect((await lookUp()).statusCode).toBe(200);

    // Its `github.token`, at another function, finds the same allowance spent.
    expect(await admitted(() => api(listRuns, {}, job.actionsToken))).toBe(1);
    expect((await runnerApi(heartbeat, {}, job.leaseToken)).statusCode).toBe(200);
    const result = { outcome: { conclusion: 'success' } };
    expect((await runnerApi(completeJob, result, job.leaseToken)).statusCode).toBe(200);
  });

  test("a session uses its token's allowance, and a guess at that token does not", async () => {
    const { token, client } = await stack.addTenant();
    const { api } = limitedCell();
    const { code } = await client.call(createSignInCode, {});
    const { body, cookies } = await api(signIn, {}, code);
    const guess = token.slice(0, -40) + 'a'.repeat(40);

    expect(await admitted(() => api(whoAmI, {}, guess))).toBe(11);
    expect(await admitted(() => api(whoAmI, {}, JSON.parse(body).key, [cookies[0].split(';')[0]]))).toBe(11);
    expect((await api(whoAmI, {}, token)).statusCode).toBe(429);
  });

  test("a pool's token, a lease and a log's permit have allowances, and the platform admin has none", async () => {
    const { tenant, job } = await claimedJob();
    const { api, runnerApi, stream } = limitedCell();
    const { permit } = await tenant.client.call(openLog, { job: job.job });

    expect(await admitted(() => runnerApi(signOfferPoll, {}, tenant.pool.token))).toBe(21);
    expect(await admitted(() => runnerApi(heartbeat, {}, job.leaseToken))).toBe(11);
    expect(await admitted(() => api(getLogHead, { permit }))).toBe(11);
    await Array.fromAsync((await stream({ permit, attempt: 1 })).body);
    expect(await stream({ permit, attempt: 1 })).toMatchObject({
      statusCode: 429,
      headers: { 'retry-after': '2' },
    });
    expect(await admitted(() => api(whoAmI, {}, stack.adminToken))).toBe(100);
  });
});

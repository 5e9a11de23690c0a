/** The audit log, usage, and the list of runs. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { usageOf } from '../../cells/ci/usage/meter.ts';
import { createToken, setBreaker } from '../../protocol/admin/admin.ts';
import { changeTenant, whoAmI } from '../../protocol/admin/tenancy.ts';
import { getUsage, listAudit, totalled } from '../../protocol/ci/records.ts';
import { cancelRun, listRuns, rerun, reviewJob } from '../../protocol/ci/runs.ts';
import { putEnvironment, secretRoutes, variableRoutes } from '../../protocol/ci/secrets.ts';
import { startTestStack, type TestStack, until } from '../support/stack.ts';
import { finish, matrixOf, team, workflow } from './fixtures.ts';

/** Calls of the API's function that are to fail. */
let breaks: (command: string, input: { Key?: unknown }) => boolean = () => false;

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack({
    settings: { leaseMs: 600_000 },
    instrument({ s3, dynamodb }, name) {
      if (name !== 'api') return;
      for (const client of [s3, dynamodb]) {
        client.middlewareStack.add(
          (next, { commandName }) =>
            (args) => {
              if (breaks(commandName, args.input)) throw new Error('out of order');
              return next(args);
            },
          { step: 'initialize' },
        );
      }
    },
  });
});
afterAll(() => stack.stop());

describe('the audit log', () => {
  test("says who did what, newest first, and holds no secret's value and no token", async () => {
    const { name: tenant, client, start, jobNamed, why, waitForRun } = await team(stack);
    const { id: boss } = await client.call(whoAmI, {});
    const made = await client.call(createToken, { grant: { role: 'write', tenant } });
    const writer = client.withToken(made.token);
    await client.call(secretRoutes.put, { name: 'KEY', value: 'hunter2' });
    await client.call(variableRoutes.put, { name: 'HOST', value: 'hunter2' });
    await client.call(putEnvironment, { repository: 'acme/app', name: 'live', approval: true });
    const run = await start(workflow({ a: { environment: 'live' } }));
    await why(run, 'a', 'approval');
    const { id: job } = await jobNamed(run, 'a');
    await client.call(reviewJob, { job, approve: true });
    await expect(writer.call(rerun, { run })).rejects.toThrow('has not ended');
    await writer.call(cancelRun, { run });
    await waitForRun(run);
    await writer.call(rerun, { run });
    await stack.admin.call(changeTenant, { name: tenant, cap: 5 });

    const { records } = await client.call(listAudit, {});
    expect(
      records.map(({ actor, action, outcome, details }) => [actor, action, outcome, details]),
    ).toMatchObject([
      ['admin', 'POST /v1/tenants/:name/settings', 'done', { cap: 5 }],
      [made.id, 'POST /v1/runs/:run/rerun', 'done', { run }],
      [made.id, 'POST /v1/runs/:run/cancel', 'done', { run, force: false }],
      [made.id, 'POST /v1/runs/:run/rerun', 'refused', { run }],
      [boss, 'POST /v1/jobs/:job/review', 'done', { job, approve: true }],
      [boss, 'PUT /v1/environments', 'done', { name: 'live', approval: true }],
      [boss, 'PUT /v1/variables/:name', 'done', { name: 'HOST' }],
      [boss, 'PUT /v1/secrets/:name', 'done', { name: 'KEY' }],
      [boss, 'POST /v1/tokens', 'done', { id: made.id, grant: { role: 'write', tenant } }],
      ['admin', 'PUT /v1/pools/:name', 'done', { tenant }],
      ['admin', 'POST /v1/tokens', 'done', { id: boss }],
      ['admin', 'PUT /v1/tenants/:name', 'done', { name: tenant }],
    ]);
    const whole = await stack.admin.call(listAudit, {});
    expect(whole.records.filter((record) => record.tenant === tenant)).toEqual(records);
    expect(JSON.stringify(whole)).not.toMatch(/hunter2|wgl_/);

    const first = await client.call(listAudit, { limit: 7 });
    const second = await client.call(listAudit, { limit: 7, after: first.next });
    expect([[...first.records, ...second.records], second.next]).toEqual([records, undefined]);
    await expect(client.call(listAudit, { after: '../x' })).rejects.toMatchObject({ code: 'invalid' });
  });

  test('has a record of every action, since none happens without one', async () => {
    const { client } = await stack.addTenant();
    const put = () => client.call(secretRoutes.put, { name: 'KEY', value: 'x' });
    breaks = (command, { Key }) => command === 'PutObjectCommand' && String(Key).includes('audit/');
    await expect(put()).rejects.toMatchObject({ retryable: true });
    expect((await client.call(secretRoutes.list, {})).values).toEqual([]);

    breaks = (command) => command.endsWith('ItemCommand') && command !== 'GetItemCommand';
    await expect(put()).rejects.toMatchObject({ retryable: true });
    await stack.admin.call(setBreaker, { mode: 'auto' });
    breaks = () => false;
    expect((await stack.admin.call(listAudit, { limit: 2 })).records).toMatchObject([
      { action: 'PUT /v1/breaker', outcome: 'done' },
      { action: 'PUT /v1/secrets/:name', outcome: 'unknown' },
    ]);
  });
});

describe('usage', () => {
  const ALWAYS = { from: '2000-01-01', to: '2999-01-01' };

  test('counts every attempt, on the days and in the pools where its time went', () => {
    const at = (time: string) => Date.parse(`2027-01-${time}Z`);
    expect(
      usageOf([
        { pool: 'a', startedAt: at('01T23:59'), endedAt: at('02T00:02') },
        { pool: 'b', startedAt: at('02T00:05'), endedAt: at('02T00:06') },
        { pool: 'a', startedAt: at('02T00:07'), endedAt: at('02T00:06') },
      ]),
    ).toEqual([
      { day: '2027-01-01', pool: 'a', attempts: 1, ms: 60_000 },
      { day: '2027-01-02', pool: 'a', attempts: 1, ms: 120_000 },
      { day: '2027-01-02', pool: 'b', attempts: 1, ms: 60_000 },
    ]);
  });

  test("is the sum of the jobs' times, and a re-run adds only what it runs again", async () => {
    const { name: tenant, client, start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ a: matrixOf(2, { 'fail-fast': false }) }));
    const [good, bad] = [await pool.claim(), await pool.claim()];
    await Promise.all([finish(good), finish(good), finish(bad, 'failure')]);
    const first = await waitForRun(run);
    const again = await client.call(rerun, { run, failedOnly: true });
    await finish(await pool.claim());
    const second = await waitForRun(again.run);

    const jobs = new Map([...first.jobs, ...second.jobs].map((job) => [job.id, job]));
    const ms = [...jobs.values()].reduce((sum, job) => sum + job.endedAt - job.startedAt, 0);
    const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
    const { usage } = await until(
      () => stack.admin.call(getUsage, { tenant, ...ALWAYS }),
      ({ usage }) => sum(usage, 'attempts') >= 3,
    );
    expect([sum(usage, 'attempts'), sum(usage, 'ms'), usage[0].pool]).toEqual([3, ms, pool.name]);

    const page = await client.call(getUsage, { ...ALWAYS, limit: 1 });
    const rest = await client.call(getUsage, { ...ALWAYS, after: page.next });
    expect(page.usage).not.toEqual(usage);
    expect(totalled([...page.usage, ...rest.usage])).toEqual(usage);
    expect((await client.call(getUsage, { from: '2000-01-01', to: '2000-12-31' })).usage).toEqual([]);
    await expect(client.call(getUsage, { from: ALWAYS.to, to: ALWAYS.from })).rejects.toThrow('later than');
    await expect(client.call(getUsage, { ...ALWAYS, after: 'x' })).rejects.toMatchObject({ code: 'invalid' });
  });
});

test('runs are listed newest first, in pages, by repository, branch and state', async () => {
  const { client, start, pool, waitForRun } = await team(stack);
  const waits = workflow({ a: { 'runs-on': 'nowhere' } });
  const failed = await start(workflow({ a: {} }));
  await finish(await pool.claim(), 'failure');
  await waitForRun(failed);
  const elsewhere = await start(waits, { repository: 'acme/Other' });
  const onBranch = await start(waits, { ref: 'refs/heads/fix/it' });
  const reading = await start(workflow({ a: { permissions: { actions: 'read' } } }));
  const asJob = client.withToken((await pool.claim()).jobToken);

  async function ids(filter: object, caller = client) {
    const pages = [await caller.call(listRuns, filter)];
    while (pages.at(-1).next)
      pages.push(await caller.call(listRuns, { ...filter, after: pages.at(-1).next }));
    return pages.map(({ runs }) => runs.map(({ id }) => id));
  }
  await until(
    () => ids({ state: 'running' }),
    ([running]) => running.length === 3,
  );
  expect(await ids({ limit: 3 })).toEqual([[reading, onBranch, elsewhere], [failed]]);
  expect(await ids({ limit: 2, repository: 'acme/app' })).toEqual([[reading, onBranch], [failed]]);
  expect(await ids({ repository: 'acme/other' })).toEqual([[elsewhere]]);
  expect(await ids({ branch: 'fix/it' })).toEqual([[onBranch]]);
  expect(await ids({ state: 'failure', branch: 'main' })).toEqual([[failed]]);
  expect(await ids({ state: 'success' })).toEqual([[]]);
  expect(await ids({}, asJob)).toEqual([[reading, onBranch, failed]]);
  await expect(client.call(listRuns, { after: 'nonsense' })).rejects.toMatchObject({ code: 'invalid' });
});

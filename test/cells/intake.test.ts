import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { getBreaker, setBreaker } from '../../protocol/admin/admin.ts';
import { getEvent } from '../../protocol/ci/events.ts';
import { startTestStack, type TestStack, type TestTenant, until, WORKFLOW_FILE } from '../support/stack.ts';
import { workflow } from './fixtures.ts';

const ONE_JOB = workflow({ a: {} });

async function waitsBecause(tenant: TestTenant, events: string[], words: string) {
  const views = () => Promise.all(events.map((event) => tenant.client.call(getEvent, { event })));
  await until(views, (all) => all.some((view) => view.state === 'waiting' && view.reason.includes(words)));
}

describe.concurrent('intake', () => {
  let stack: TestStack;
  beforeAll(async () => {
    stack = await startTestStack({ settings: { repositoryEventLimit: 4 } });
  });
  afterAll(() => stack.stop());

  test('an event sent twice starts its run once', async () => {
    const { start } = await stack.addTenant();
    const id = 'sent-twice';
    const [first, second] = await Promise.all([start(ONE_JOB, { id }), start(ONE_JOB, { id })]);
    expect(second).toBe(first);
  });

  test('runs are numbered by workflow', async () => {
    const { start, waitForRun } = await stack.addTenant();
    const numberOf = async (repository: string) =>
      (await waitForRun(await start(ONE_JOB, { repository }), Boolean)).number;
    expect([await numberOf('a/one'), await numberOf('a/one'), await numberOf('a/two')]).toEqual([1, 2, 1]);
  });

  test('a broken workflow is reported with its line, and the others still run', async () => {
    const { submit, waitForEvent } = await stack.addTenant();
    const files = {
      'broken.yml': 'on: push\njobs:\n  a:\n    steps: 3\n',
      'other.yml': workflow({ a: {} }, { on: 'release' }),
    };
    const view = await waitForEvent(
      await submit(ONE_JOB, { files, workflows: [...Object.keys(files), WORKFLOW_FILE] }),
    );
    expect(view.runs).toHaveLength(1);
    expect(view.passedOver).toEqual([
      { file: 'broken.yml', broken: true, reason: expect.stringMatching(/^broken.yml:4:\d+: /) },
      { file: 'other.yml', broken: false, reason: 'it runs on release, not on push' },
    ]);
  });

  test("events past a repository's limit wait, hold up no other repository, and all start in the end", async () => {
    const tenant = await stack.addTenant();
    // Twice the limit and one more, in case a window ends among them.
    const events = await Promise.all(Array.from({ length: 9 }, () => tenant.submit(ONE_JOB)));
    await waitsBecause(tenant, events, 'repository acme/app is over its limit of 4 events');
    await tenant.start(ONE_JOB, { repository: 'acme/quiet' });
    const views = await Promise.all(events.map(tenant.waitForEvent));
    expect(new Set(views.flatMap(({ runs }) => runs)).size).toBe(9);
  });

  test("events past a tenant's limit wait, whatever their repository", async () => {
    const tenant = await stack.addTenant({ eventLimit: 1 });
    const events = await Promise.all(
      [1, 2, 3].map((n) => tenant.submit(ONE_JOB, { repository: `acme/r${n}` })),
    );
    await waitsBecause(tenant, events, `tenant ${tenant.name} is over its limit of 1 events`);
  });
});

test.concurrent('an operator can hold intake, and nothing is lost meanwhile', async () => {
  await using stack = await startTestStack();
  const tenant = await stack.addTenant();
  await stack.admin.call(setBreaker, { mode: 'open' });
  expect(await stack.admin.call(getBreaker, {})).toMatchObject({ mode: 'open', state: 'open' });
  const event = await tenant.submit(ONE_JOB);
  await waitsBecause(tenant, [event], 'an operator opened it');

  await stack.admin.call(setBreaker, { mode: 'auto' });
  expect((await tenant.waitForEvent(event)).runs).toHaveLength(1);
});

test.concurrent('the breaker opens when the orchestrator falls behind', async () => {
  await using stack = await startTestStack({
    functions: ['api', 'intake'],
    settings: { cacheMs: 1, breaker: { backlog: 1 } },
  });
  const tenant = await stack.addTenant();
  await tenant.start(ONE_JOB);
  await tenant.start(ONE_JOB);
  await waitsBecause(tenant, [await tenant.submit(ONE_JOB)], 'the orchestrator is behind');
});

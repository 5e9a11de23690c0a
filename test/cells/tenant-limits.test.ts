import { afterAll, describe, expect, test } from 'vitest';
import { admitEvent } from '../../cells/ci/intake/events.ts';
import { counterOf, RUN_COUNTER, runCounterKey } from '../../cells/ci/intake/run-numbers.ts';
import { withheld } from '../../cells/ci/orchestrator/approval.ts';
import { rootNode } from '../../cells/ci/runs/run.ts';
import { sampleWeightOf } from '../../cells/ci/runs/unfinished.ts';
import { putVariable } from '../../cells/ci/secrets/values.ts';
import { Settings } from '../../cells/platform/config/config.ts';
import { keyAttributes } from '../../cells/platform/store/item.ts';
import { admitRepository, noteRepository } from '../../cells/repositories/repository-limit.ts';
import { connectCell } from '../../functions/adapters/connect.ts';
import { setCachePolicy } from '../../protocol/ci/cache.ts';
import { getEvent, Submission, submitEvent } from '../../protocol/ci/events.ts';
import { cancelRun, rerun } from '../../protocol/ci/runs.ts';
import { secretRoutes, variableRoutes } from '../../protocol/ci/secrets.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import { startTestStack, submission, until, WORKFLOW_FILE } from '../support/stack.ts';
import { workflow } from './fixtures.ts';

const stack = await startTestStack({
  settings: { tenantUnfinishedRuns: 2, tenantRepositories: 2, tenantScopes: 2, cacheMs: 1 },
});
afterAll(() => stack.stop());

/** The same cell, as it was with other settings or will be at another time. */
function cellWith(settings = {}, clock = undefined) {
  const config = { ...stack.config, settings: { ...stack.config.settings, ...settings } };
  return connectCell(config, { clients: stack.clients, logger: console, clock });
}

const refusal = (text: string) => ({ code: 'too-large', message: expect.stringContaining(text) });
const WAITS = workflow({ a: {} });
const ENDS = workflow({ a: { if: 'false' } });

describe('unfinished runs', () => {
  test('at the limit, new work is refused, and what was accepted starts once a run has ended', async () => {
    const [tenant, other] = [await stack.addTenant(), await stack.addTenant()];
    const { client } = tenant;
    const ended = await tenant.run(ENDS);
    await until(async () => (await cellWith().table.raw.partition(`unfinished#${tenant.name}`)).length === 0);
    const [first, last] = [await tenant.start(WAITS), submission(WAITS)];
    await client.call(submitEvent, last);
    await tenant.waitForEvent(last.id);

    await expect(tenant.submit(WAITS)).rejects.toMatchObject(refusal('limit of 2 runs'));
    await expect(client.call(rerun, { run: ended.id })).rejects.toMatchObject(refusal('limit of 2 runs'));
    expect(await client.call(submitEvent, last)).toEqual({ id: last.id });
    await other.start(WAITS);

    // As a delivery or a schedule comes, with nobody to refuse it to.
    const event = {
      ...Submission.parse(submission(WAITS)),
      secrets: undefined,
      receivedAt: Date.now(),
      vouched: true,
    };
    await admitEvent(cellWith(), tenant.name, event);
    await until(
      () => client.call(getEvent, { event: event.id }),
      ({ reason }) => reason?.includes('limit of 2 runs'),
    );
    await client.call(cancelRun, { run: first });
    expect((await tenant.waitForEvent(event.id)).runs).toHaveLength(1);
  });

  test("the sample counts the default limit to within a tenth, and leaves out strangers' runs", () => {
    const cell = { settings: Settings.parse({}) };
    const weightOf = (n: number, root = rootNode([])) =>
      sampleWeightOf(cell, { id: `run${n}`, createdAt: 1_700_000_000_000 + n, nodes: [root] }) ?? 0;
    const weights = Array.from({ length: 50_000 }, (_, n) => weightOf(n));
    expect(Math.abs(weights.reduce((sum, weight) => sum + weight) / 50_000 - 1)).toBeLessThan(0.1);
    expect(weightOf(weights.findIndex(Boolean), withheld(rootNode([]), 0))).toBe(0);
  });
});

describe('repositories', () => {
  test('at the limit, a new name is refused, and those that have been used go on', async () => {
    const tenant = await stack.addTenant();
    const submit = (repository: string) => tenant.run(ENDS, { repository });
    const setPolicy = (repository: string) => tenant.client.call(setCachePolicy, { repository, idleDays: 1 });
    const { table } = cellWith();
    // As a repository from before the limit: it has had a run, and is not counted.
    await table.raw.put(RUN_COUNTER, {
      ...keyAttributes(runCounterKey(tenant.name, counterOf({ repository: 'acme/old' }, WORKFLOW_FILE))),
      tally: { N: '7' },
    });
    await submit('acme/one');
    await setPolicy('acme/two');

    await expect(submit('acme/three')).rejects.toMatchObject(refusal('limit of 2 repositories'));
    await expect(setPolicy('acme/three')).rejects.toMatchObject(refusal('acme/three would be a new one'));
    await setPolicy('ACME/One');
    expect((await submit('acme/old')).number).toBe(8);
  });

  test("GitHub's are never refused, and an idle one stops counting", async () => {
    const { name } = await stack.addTenant();
    const after = (days: number) => cellWith({}, { now: () => Date.now() + days * DAY_MS });
    for (const repository of ['acme/a', 'acme/b', 'acme/c']) await noteRepository(after(0), name, repository);
    await admitRepository(after(20), name, 'acme/a', []);
    await expect(admitRepository(after(20), name, 'acme/d', [])).rejects.toMatchObject(refusal('30 days'));

    await admitRepository(after(31), name, 'acme/d', []);
    await expect(admitRepository(after(31), name, 'acme/e', [])).rejects.toMatchObject(refusal('acme/e'));
  });
});

test('a tenant over its limit of scopes keeps them all, and gets a new one once it is under', async () => {
  const { name, client } = await stack.addTenant();
  const scopes = [{}, { repository: 'acme/app' }, { repository: 'acme/app', environment: 'live' }];
  for (const scope of scopes)
    await putVariable(cellWith({ tenantScopes: 3 }), name, { name: 'A', value: '1', ...scope });
  const addSecret = (scope) => client.call(secretRoutes.put, { name: 'B', value: '2', ...scope });

  await expect(addSecret({ repository: 'acme/new' })).rejects.toMatchObject(refusal('once it has 2 scopes'));
  await client.call(variableRoutes.put, { name: 'A', value: 'changed', ...scopes[1] });
  await addSecret(scopes[2]);

  for (const scope of scopes.slice(0, 2)) await client.call(variableRoutes.remove, { name: 'A', ...scope });
  await addSecret({ repository: 'acme/new' });
});

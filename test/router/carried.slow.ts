/** What is unfinished when a move ends: messages on the old cell's queues, runs that wait for a person, removals. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import * as checks from '../../functions/checks.ts';
import * as hooks from '../../functions/hooks.ts';
import { lambdaContext } from '../../local/host/handlers.ts';
import { listTenants } from '../../protocol/admin/tenancy.ts';
import { listCache, removeCache } from '../../protocol/ci/cache.ts';
import { reviewRun } from '../../protocol/ci/github.ts';
import { getGitHubToken } from '../../protocol/ci/github-token.ts';
import { cancelRun, reviewJob } from '../../protocol/ci/runs.ts';
import { putEnvironment } from '../../protocol/ci/secrets.ts';
import { jobOf } from '../cache/fixtures.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { type Connected, filesOf, forkRun, idle, startConnected } from '../github/fixtures.ts';
import { until } from '../support/until.ts';
import { destination, LOOPBACK, subscribe } from '../webhooks/fixtures.ts';
import { insist } from './fixtures.ts';

const settings = {
  cacheMs: 100,
  settleMs: 500,
  removalQuietMs: 500,
  leaseMs: 120_000,
  hooks: { allow: LOOPBACK, retryMs: 500 },
};

/** By tenant: the messages that cell a has sent to its listeners, and that their queues are slow to give out. */
const delayed = new Map<string, { body: string; send: () => Promise<unknown> }[]>();
/** By tenant: the pass before which its move stands still. */
const stops = new Map<string, { pass: string; reached: () => void }>();

function delayMessages({ sqs }) {
  const delay = (next) => (args) => {
    const { QueueUrl, Entries: [{ MessageGroupId, MessageBody: body } = {}] = [] } = args.input;
    const held = delayed.get(MessageGroupId);
    if (!held || !/-(hooks|checks|triggers|records)$/.test(QueueUrl) || body.includes('"kind":"event"'))
      return next(args);
    held.push({ body, send: () => next(args) });
    return Promise.resolve({ output: { $metadata: {} }, response: {} });
  };
  sqs.middlewareStack.add(delay, { step: 'initialize' });
}

let world: Connected;
let github: Connected['github'];

beforeAll(async () => {
  world = await startConnected({
    cells: { a: { settings, instrument: delayMessages }, b: { settings } },
    router: {
      tickMs: 1000,
      fetch(url, init) {
        const stop = stops.get(/\/v1\/moves\/([^/]+)\/pack/.exec(url)?.[1]);
        if (!stop || JSON.parse(init.body).pass !== stop.pass) return fetch(url, init);
        stop.reached();
        return Promise.resolve(Response.json({ waiting: 'the test' }));
      },
    },
  });
  github = world.github;
});
afterAll(() => world.stop());

/** Returns once the tenant's move has come to that pass, with what lets it go on. */
async function moveUpTo(tenant: string, pass: string, to = 'b') {
  const { promise, resolve: reached } = Promise.withResolvers<void>();
  stops.set(tenant, { pass, reached });
  await world.switchTo(tenant, to);
  await promise;
  return () => {
    stops.delete(tenant);
    return world.moveEnded(tenant);
  };
}

const forgotten = (tenant: string) =>
  until(
    () => world.adminOf('a').call(listTenants, {}),
    ({ tenants }) => tenants.every(({ name }) => name !== tenant),
  );

describe.concurrent('a message that is still queued in the old cell', () => {
  test.for(['once the history has been copied', 'once the tenant is forgotten', 'as the tenant comes back'])(
    'reaches hooks, checks and following workflows if it comes out %s',
    async (when) => {
      const team = await world.team(
        filesOf({
          ci: workflow({ a: {} }, { name: 'ci' }),
          after: idle({ workflow_run: { workflows: ['ci'], types: ['completed'] } }),
        }),
      );
      const pool = await world.addPool(team.name, { cell: 'a', tenant: team.name });
      using server = await destination();
      const hook = await subscribe(team, server.url, ['push', 'workflow_job']);
      const held = [];
      delayed.set(team.name, held);
      await github.push(team.repo);
      const job = await pool.claim();
      const { token } = await job.lease.call(getGitHubToken, {});
      const check = () => github.checks.findLast(({ external_id }) => external_id === job.job);
      await finish(job);
      const release = async () => {
        delayed.delete(team.name);
        await Promise.all(held.map(({ send }) => send()));
      };

      const goOn = await moveUpTo(team.name, 'runs');
      if (when === 'once the history has been copied') {
        // The old cell tries them, in vain, and its log has been copied.
        server.answer = () => 503;
        await release();
        await Promise.all([server.got(4), until(check)]);
        server.recover();
      }
      await goOn();
      await forgotten(team.name);
      if (when === 'once the tenant is forgotten') await release();
      if (when === 'as the tenant comes back') {
        const arrive = await moveUpTo(team.name, 'blobs', 'a');
        await release();
        await arrive();
      }

      await until(hook.log, (log) => log.filter(({ state }) => state === 'delivered').length === 5);
      const heard = server.received.filter(({ what, body }) => what === 'push' || body.includes(job.job));
      expect(new Set(heard.map(({ what }) => what))).toEqual(
        new Set(['push', 'workflow_job.queued', 'workflow_job.in_progress', 'workflow_job.completed']),
      );
      await until(() => check()?.conclusion === 'success');
      expect(github.checks.filter(({ external_id }) => external_id === job.job)).toHaveLength(1);
      expect((await team.runs()).map(({ event }) => event)).toEqual(['workflow_run', 'push']);
      await until(team.records, (records) => records.some(({ event }) => event === 'push'));
      await until(() => github.tokens.get(token).revoked);
    },
  );

  /** Returns once the tenant lives in cell a again, and its history has yet to follow. */
  async function thereAndBack(tenant: string) {
    await world.switchTo(tenant, 'b');
    await world.moveEnded(tenant);
    await forgotten(tenant);
    return moveUpTo(tenant, 'blobs', 'a');
  }

  /** Hands a function of cell a these messages in one batch. */
  async function consume({ create }, bodies: string[]) {
    const Records = bodies.map((body, n) => ({ messageId: String(n), body }));
    const { batchItemFailures } = await create(world.connect())({ Records }, lambdaContext('hooks'));
    expect(batchItemFailures).toEqual([]);
  }

  test('reaches a hook though it shares a batch with a push that came after the tenant was back', async () => {
    const team = await world.team();
    using server = await destination();
    await subscribe(team, server.url, ['push']);
    const held = [];
    delayed.set(team.name, held);
    const pushes = () => held.map(({ body }) => body).filter((body) => body.includes('"kind":"push"'));
    const hasCome = (sha: string) =>
      until(() => server.received.some(({ body }) => JSON.parse(body).after === sha));
    const earlier = await github.push(team.repo);
    await until(() => pushes().length === 1);
    const arrive = await thereAndBack(team.name);
    const later = await github.push(team.repo);
    await until(() => pushes().length === 2);
    delayed.delete(team.name);
    await consume(hooks, pushes().reverse());
    await hasCome(later);
    await arrive();
    await hasCome(earlier);
  });

  test("reaches GitHub as the tenant comes back, be it a broken file's check or a reminder of a job's", async () => {
    const team = await world.team(filesOf({ ci: workflow({ a: {} }), bad: 'on: push\njobs: 1' }));
    const pool = await world.addPool(team.name, { cell: 'a', tenant: team.name });
    const held = [];
    delayed.set(team.name, held);
    await github.push(team.repo);
    const job = await pool.claim();
    await finish(job);
    const arrive = await thereAndBack(team.name);
    delayed.delete(team.name);
    await consume(checks, [
      held.find(({ body }) => body.includes('"broken"')).body,
      JSON.stringify({ kind: 'check', tenant: team.name, id: job.job }),
    ]);
    await arrive();
    const posted = () => github.checks.filter(({ repository }) => repository === team.repo);
    await until(() => posted().some(({ external_id }) => external_id.startsWith('broken-')));
    await until(() => posted().some(({ external_id }) => external_id === job.job));
  });
});

describe.concurrent('a run that waits for an approval', () => {
  test('lets the move end, and can be approved in the new cell', async () => {
    const { team, run, check } = await forkRun(world, github);
    await world.switchTo(team.name, 'b');
    await world.moveEnded(team.name);
    await forgotten(team.name);
    expect(await team.runs()).toMatchObject([{ id: run, needsApproval: true }]);
    await team.client.call(reviewRun, { run, approve: true });
    expect(await team.waitForRun(run)).toMatchObject({ conclusion: 'skipped' });
    await until(() => check.actions.every(({ identifier }) => identifier !== 'approve'));
    expect(github.checks.filter(({ external_id }) => external_id === run)).toHaveLength(1);
  });

  test('refuses commands while it is on its way, and keeps a press of its button for afterwards', async () => {
    const { team, run, check } = await forkRun(world, github);
    const goOn = await moveUpTo(team.name, 'runs');
    await expect(team.client.call(reviewRun, { run, approve: false })).rejects.toThrow('on its way');
    await expect(team.client.call(cancelRun, { run })).rejects.toThrow('on its way');
    await github.press(check, team.name, 'approve');
    await goOn();
    expect(await team.waitForRun(run)).toMatchObject({ conclusion: 'skipped' });
  });

  test('of its environment keeps its outputs, its group and the queue behind it', async () => {
    const team = await world.addTenant('deploys', { cell: 'a' });
    const pool = await world.addPool('deploys', { cell: 'a', tenant: 'deploys' });
    await team.client.call(putEnvironment, { repository: 'acme/app', name: 'live', approval: true });
    const concurrency = { group: 'live', queue: 'max' };
    const deploy = { needs: 'build', environment: 'live', if: "needs.build.outputs.image == 'v1'" };
    const first = await team.start(workflow({ build: { outputs: { image: 'x' } }, deploy }, { concurrency }));
    const build = await pool.claim();
    const second = await team.start(workflow({ a: {} }, { concurrency }));
    await world.switchTo('deploys', 'b');
    const third = await team.start(workflow({ a: {} }, { concurrency }));
    await until(
      () => world.placement('deploys'),
      ({ move }) => move.note?.includes(first),
    );
    await finish(build, 'success', { image: 'v1' });
    await world.moveEnded('deploys');
    await forgotten('deploys');

    for (const run of [second, third]) expect((await team.view(run)).state).toBe('waiting');
    await team.client.call(reviewJob, { job: (await team.jobNamed(first, 'deploy')).id, approve: true });
    for (const run of [first, second, third]) {
      const job = await pool.claim();
      expect(job.run).toBe(run);
      await finish(job);
      expect((await team.waitForRun(run)).conclusion).toBe('success');
    }
  });

  test('is cancelled in the new cell by a run that woke and came into its group once it was suspended', async () => {
    const team = await world.addTenant('evicts', { cell: 'a' });
    const [a, b] = await Promise.all(
      ['a', 'b'].map((cell) => world.addPool('evicts-ci', { cell, labels: ['evicts'] })),
    );
    await team.client.call(putEnvironment, { repository: 'acme/app', name: 'live', approval: true });
    const concurrency = { group: 'live', 'cancel-in-progress': true };
    const guarded = { 'runs-on': 'evicts', environment: 'live' };
    const holder = await team.start(workflow({ guarded }, { concurrency }));
    await team.jobNamed(holder, 'guarded');
    const rival = await team.start(
      workflow({ guarded, deploy: { 'runs-on': 'evicts', needs: 'guarded', concurrency } }),
    );
    const goOn = await moveUpTo('evicts', 'shelve');
    await team.client.call(reviewJob, { job: (await team.jobNamed(rival, 'guarded')).id, approve: true });
    const job = await a.claim();
    const ended = goOn();
    await until(
      () => world.placement('evicts'),
      ({ move }) => move.note?.includes(rival),
    );
    await finish(job);
    await ended;

    expect((await team.waitForRun(holder)).conclusion).toBe('cancelled');
    await finish(await b.claim());
    expect((await team.waitForRun(rival)).conclusion).toBe('success');
  });
});

test.concurrent('a cache entry that is removed before it has followed stays removed', async () => {
  const team = await world.addTenant('poisoned', { cell: 'a' });
  const job = await jobOf({
    ...team,
    pool: await world.addPool('poisoned', { cell: 'a', tenant: 'poisoned' }),
  });
  for (const key of ['bad', 'good']) await job.save(key);
  const goOn = await moveUpTo('poisoned', 'cache');
  const repository = 'acme/app';
  for (const key of ['bad', 'rebuilt'])
    await insist(() => team.client.call(removeCache, { repository: 'Acme/App', key }));
  await job.save('rebuilt');
  await finish(job);
  await goOn();
  const { entries } = await team.client.call(listCache, { repository });
  expect(entries.map(({ key }) => key).sort()).toEqual(['good', 'rebuilt']);
});

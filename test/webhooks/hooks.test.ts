import { randomUUID } from 'node:crypto';
import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { Webhooks } from '@octokit/webhooks';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { storeDelivery } from '../../cells/ci/intake/github-deliveries.ts';
import { connectCell } from '../../functions/adapters/connect.ts';
import { createLogger } from '../../local/host/logger.ts';
import {
  addHook,
  getDelivery,
  listDeliveries,
  listHooks,
  MAX_HOOKS,
  redeliver,
  removeHook,
} from '../../protocol/ci/hooks.ts';
import { listAudit } from '../../protocol/ci/records.ts';
import { claimOffer } from '../../protocol/ci/runner.ts';
import { cancelRun, rerun, reviewJob } from '../../protocol/ci/runs.ts';
import { putEnvironment } from '../../protocol/ci/secrets.ts';
import { idOf } from '../../protocol/core/tokens.ts';
import { finish, matrixOf, team, workflow } from '../cells/fixtures.ts';
import { startTestStack, type TestStack, until } from '../support/stack.ts';
import { destination, LOOPBACK, subscribe } from './fixtures.ts';
import { departuresFromSchema, example } from './schemas.ts';

const BOTH = ['workflow_run', 'workflow_job'];
/** A run that ends at once, and is two deliveries of `workflow_run`. */
const SKIPPED = workflow({ a: { if: false } });

let stack: TestStack;
/** What the functions have sent to the queues of the listeners. */
const announced: string[] = [];
/** The next send that holds one of these texts fails. */
const failing = new Set<string>();

beforeAll(async () => {
  const hooks = { allow: LOOPBACK, timeoutMs: 600_000, retryMs: 50, probeMs: 50, rampMs: 600 };
  stack = await startTestStack({
    settings: { cacheMs: 20, leaseMs: 600_000, offerVisibilitySeconds: 1, followUpMs: 1000, hooks },
    instrument({ sqs }) {
      const watch = (next) => async (args) => {
        const bodies = args.input.Entries?.map(({ MessageBody }) => MessageBody).join() ?? '';
        if ([...failing].some((text) => bodies.includes(text) && failing.delete(text)))
          throw new Error('cut off');
        if (/-(hooks|checks|triggers|deliveries)$/.test(args.input.QueueUrl)) announced.push(bodies);
        return next(args);
      };
      sqs.middlewareStack.add(watch, { step: 'initialize' });
    },
  });
});
afterAll(() => stack.stop());

const payloads = ({ received }) => received.map(({ body }) => JSON.parse(body));

/** Such as `a completed skipped`, sorted, since deliveries keep no order. */
function story(server) {
  return payloads(server)
    .map(({ action, workflow_job: job, workflow_run: run }) =>
      [job?.name ?? 'run', action, (job ?? run).conclusion].filter(Boolean).join(' '),
    )
    .sort();
}

describe.concurrent('what is sent', () => {
  test("every change of a run and its jobs, in GitHub's shapes, and @octokit/webhooks verifies each", async () => {
    using server = await destination();
    const acme = await team(stack);
    const { secret } = await subscribe(acme, server.url, BOTH);
    const payload = example('push', ({ head_commit, installation }) => head_commit && installation);
    const repository = payload.repository.full_name;
    await acme.client.call(putEnvironment, { repository, name: 'live', approval: true });
    const jobs = { a: { name: 'Büild <a>' }, b: { if: false }, c: { needs: 'a', environment: 'live' } };
    const run = await acme.start(workflow(jobs), { payload, repository });
    await finish(await acme.pool.claim());
    await acme.why(run, 'c', 'approval');
    await acme.client.call(reviewJob, { job: (await acme.jobNamed(run, 'c')).id, approve: true });
    await finish(await acme.pool.claim(), 'failure');
    await server.got(11);

    expect(story(server)).toEqual([
      ...['Büild <a> completed success', 'Büild <a> in_progress', 'Büild <a> queued', 'b completed skipped'],
      ...['c completed failure', 'c in_progress', 'c queued', 'c waiting'],
      ...['run completed failure', 'run in_progress', 'run requested'],
    ]);
    expect(server.received.flatMap(({ what, body }) => departuresFromSchema(what, JSON.parse(body)))).toEqual(
      [],
    );

    const [webhooks, stranger, heard] = [new Webhooks({ secret }), new Webhooks({ secret: 'another' }), []];
    webhooks.on('workflow_job.in_progress', ({ payload }) => heard.push(payload.workflow_job));
    for (const { id, headers, body } of server.received) {
      const signature = headers['x-hub-signature-256'];
      await webhooks.verifyAndReceive({ id, name: headers['x-github-event'], payload: body, signature });
      expect(await stranger.verify(body, signature)).toBe(false);
    }
    const { workflow_run } = payloads(server).find(({ workflow_run }) => workflow_run);
    const started = {
      run_id: workflow_run.id,
      runner_name: 'test',
      labels: ['ubuntu-latest'],
      head_branch: 'main',
    };
    expect(heard).toMatchObject([started, started]);
    expect(workflow_run).toMatchObject({ node_id: run, head_commit: { id: payload.head_commit.id } });
  });

  test("a pull request's run names its own head, and a fork's names the fork and no pull request", async () => {
    using server = await destination();
    const acme = await team(stack);
    await subscribe(acme, server.url);
    const own = example('pull_request', ({ action }) => action === 'opened');
    const { head } = own.pull_request;
    const forked = (repo) => ({ ...own, pull_request: { ...own.pull_request, head: { ...head, repo } } });
    const start = (payload) =>
      acme.start(workflow({ a: { if: false } }, { on: 'pull_request' }), {
        ...{ event: 'pull_request', payload, repository: own.repository.full_name, ref: 'refs/pull/2/merge' },
      });
    const runs = await Promise.all(
      [own, forked({ ...head.repo, id: 1, full_name: 'eve/fork' }), forked(null)].map(start),
    );
    await server.got(6);

    const [first, ...forks] = runs.map((run) =>
      payloads(server).find(
        ({ action, workflow_run }) => action === 'completed' && workflow_run.node_id === run,
      ),
    );
    expect(departuresFromSchema('workflow_run.completed', first)).toEqual([]);
    expect(first.workflow_run).toMatchObject({
      head_sha: head.sha,
      head_branch: head.ref,
      pull_requests: [{ number: own.number }],
    });
    expect(forks.map(({ workflow_run }) => workflow_run)).toMatchObject(
      ['eve/fork', '(deleted)'].map((full_name) => ({ head_repository: { full_name }, pull_requests: [] })),
    );
  });

  test('a cancelled run tells of jobs that never queued, and its re-run of those alone that run again', async () => {
    using server = await destination();
    const acme = await team(stack);
    await subscribe(acme, server.url, ['workflow_job']);
    const run = await acme.start(
      workflow({ a: {}, b: { needs: 'a', 'runs-on': 'nowhere' }, c: { needs: 'b' } }),
    );
    await finish(await acme.pool.claim());
    await server.got(4);
    await acme.client.call(cancelRun, { run });
    await server.got(6);
    expect(story(server)).toEqual([
      ...[
        'a completed success',
        'a in_progress',
        'a queued',
        'b completed cancelled',
        'b queued',
        'c completed cancelled',
      ],
    ]);

    await acme.waitForRun(run);
    server.received.length = 0;
    const again = (await acme.client.call(rerun, { run, failedOnly: true })).run;
    await server.got(1);
    await acme.client.call(cancelRun, { run: again });
    await server.got(3);
    expect(story(server)).toEqual(['b completed cancelled', 'b queued', 'c completed cancelled']);
  });

  test('a re-run names who asked for it', async () => {
    using server = await destination();
    const acme = await team(stack);
    const run = await acme.start(SKIPPED, { actor: 'ann' });
    await acme.waitForRun(run);
    await subscribe(acme, server.url, ['workflow_run']);
    await acme.client.call(rerun, { run });
    const again = await until(() =>
      payloads(server).find(({ workflow_run }) => workflow_run.run_attempt === 2),
    );
    expect(again.workflow_run).toMatchObject({
      actor: { login: 'ann' },
      triggering_actor: { login: idOf(acme.token) },
    });
  });

  test('a push goes as GitHub sent it, once, to the hooks of its repository', async () => {
    using server = await destination();
    const acme = await team(stack);
    const mine = await subscribe(acme, `${server.url}/mine`, ['push'], { repository: 'Acme/App' });
    const other = await subscribe(acme, `${server.url}/other`, ['push'], { repository: 'acme/other' });
    const cell = connectCell(stack.config, {
      clients: stack.clients,
      logger: createLogger('test', () => {}),
    });
    const [id, receivedAt, body] = [randomUUID(), Date.now(), '{ "ref": "refs/heads/\\u00e9 é" }'];
    await storeDelivery(cell, acme.name, { id, event: 'push', receivedAt, body });
    const message = { kind: 'push', tenant: acme.name, delivery: id, repository: 'acme/app', receivedAt };
    await cell.queues.send('hooks', [{ message }, { message }]);
    await mine.logged(1, 'delivered');

    // One that has expired on arrival shows that the repeat before it has been dealt with.
    const late = { ...message, delivery: randomUUID(), receivedAt: receivedAt - 25 * 3600_000 };
    const forgotten = { ...message, delivery: randomUUID(), receivedAt: receivedAt - 73 * 3600_000 };
    for (const { delivery: id, receivedAt } of [late, forgotten])
      await storeDelivery(cell, acme.name, { id, event: 'push', receivedAt, body });
    // All that is left of a removed tenant that had the same name.
    const namesakes = { ...late, delivery: randomUUID() };
    await cell.queues.send(
      'hooks',
      [namesakes, message, late, forgotten].map((message) => ({ message })),
    );
    expect(await until(mine.log, (log) => log.length > 1)).toMatchObject([
      { state: 'delivered', attempts: [{ status: 200 }] },
      { state: 'expired', attempts: [] },
    ]);
    expect(server.received).toMatchObject([{ path: '/mine', what: 'push', body }]);
    expect(await other.log()).toEqual([]);
    expect(await mine.log()).toHaveLength(2);
  });

  test('a run that nobody listens to sends nothing, also once the last hook is gone', async () => {
    using server = await destination();
    const acme = await team(stack);
    const { id: hook } = await subscribe(acme, server.url, BOTH);
    await subscribe(acme, server.url, ['push']);
    await acme.client.call(removeHook, { hook });
    // Adding a hook outlasts what the functions remember of the tenant.
    await subscribe(acme, `${server.url}/later`, ['push']);
    const run = await acme.start(workflow({ a: {} }));
    await finish(await acme.pool.claim());
    await acme.waitForRun(run);
    expect(announced.filter((bodies) => bodies.includes(run))).toEqual([]);
  });

  test("no change is lost when its announcement, or its destination's wake-up, fails", async () => {
    using server = await destination();
    const acme = await team(stack);
    await subscribe(acme, server.url, BOTH);
    failing.add(`"tenant":"${acme.name}","lane"`);
    const run = await acme.start(workflow({ a: {} }));
    await server.got(3);
    const faults = [`${run}-1-0","action":"in_progress`, `${run}","action":"completed`];
    for (const fault of faults) failing.add(fault);
    await finish(await acme.pool.claim());
    // The claim's offer comes round again, and the next runner's refusal finishes what it left.
    await acme.pool.client.call(claimOffer, await acme.pool.takeOffer());
    await server.got(6);
    expect(faults.filter((fault) => failing.has(fault))).toEqual([]);
    expect(story(server)).toEqual([
      ...[
        'a completed success',
        'a in_progress',
        'a queued',
        'run completed success',
        'run in_progress',
        'run requested',
      ],
    ]);
  });
});

describe.concurrent('a destination in trouble', () => {
  const skipMany = (acme, count: number) =>
    acme.start(workflow({ a: { 'runs-on': 'nowhere', ...matrixOf(count) } }), { unmatched: 'skip' });

  test('opens its breaker, is probed, and gets everything once it is back', async () => {
    using server = await destination(() => 503);
    const acme = await team(stack);
    const hook = await subscribe(acme, server.url, ['workflow_job']);
    await skipMany(acme, 12);
    const breaker = async () => (await acme.client.call(listHooks, {})).hooks[0].breaker;
    await until(breaker, (state) => state === 'open');

    server.answer = () => undefined;
    await until(() => server.open.size > 0);
    // A redelivery goes first, and even that waits for the probe.
    await acme.client.call(redeliver, { hook: hook.id, delivery: (await hook.log())[0].id });
    expect(server.open.size).toBe(1);
    server.recover();
    const log = await hook.logged(12, 'delivered');
    expect(log.some(({ attempts }) => attempts[0].status === 503 && attempts.at(-1).status === 200)).toBe(
      true,
    );
    expect(new Set(log.map(({ id }) => id))).toEqual(server.ids());
    await until(breaker, (state) => state === 'closed');
  });

  test("has four requests in flight at most, and holds up no other tenant's on the same host", async () => {
    using server = await destination(({ path }) => ({ '/failing': 500, '/sound': 200 })[path]);
    const [hanging, failing, sound] = await Promise.all([team(stack), team(stack), team(stack)]);
    const hooks = [
      await subscribe(hanging, `${server.url}/hanging-1`, ['workflow_job']),
      await subscribe(hanging, `${server.url}/hanging-2`, ['workflow_job']),
    ];
    await subscribe(failing, `${server.url}/failing`, ['workflow_job']);
    const soundHook = await subscribe(sound, `${server.url}/sound`, ['workflow_job']);
    await Promise.all([skipMany(hanging, 6), skipMany(failing, 6)]);
    await until(async () => (await failing.client.call(listHooks, {})).hooks[0].breaker === 'open');
    await until(() => server.open.size >= 4);

    await skipMany(sound, 6);
    await soundHook.logged(6, 'delivered');
    expect(server.received.filter(({ path }) => path.startsWith('/hanging'))).toHaveLength(4);
    server.recover();
    for (const hook of hooks) await hook.logged(6, 'delivered');
  });

  test('that turns a delivery down gets it again on request, with the same id and body', async () => {
    using server = await destination(() => 401);
    const acme = await team(stack);
    const hook = await subscribe(acme, server.url);
    await acme.start(SKIPPED);
    const [{ id: delivery, action }] = await hook.logged(2, 'failed');
    expect(action).toBe('completed');
    const name = { hook: hook.id, delivery };
    const first = server.received.find(({ id }) => id === delivery);
    expect(await acme.client.call(getDelivery, name)).toMatchObject({
      payload: first.body,
      response: 'said 401',
    });

    server.recover();
    await acme.client.call(redeliver, name);
    const { attempts } = await until(
      () => acme.client.call(getDelivery, name),
      ({ state }) => state === 'delivered',
    );
    expect(attempts).toMatchObject([{ status: 401 }, { status: 200 }]);
    expect(server.received.slice(2)).toMatchObject([{ body: first.body, headers: first.headers }]);

    const stranger = await stack.addTenant();
    for (const [route, input] of [
      [getDelivery, name],
      [redeliver, name],
      [listDeliveries, { hook: hook.id }],
      [removeHook, { hook: hook.id }],
    ])
      await expect(stranger.client.call(route, input)).rejects.toMatchObject({ code: 'not-found' });
  });
});

describe.concurrent('subscribing', () => {
  test('the secret is in no item, listing, audit record or log, and a repeat makes no second hook', async () => {
    using server = await destination();
    const acme = await team(stack);
    const order = { requestId: randomUUID(), url: `${server.url}/credential`, events: ['push'] };
    await acme.client.call(addHook, order);
    const { hook, secret } = await acme.client.call(addHook, order);
    await expect(acme.client.call(addHook, { ...order, requestId: randomUUID() })).rejects.toThrow(
      `hook ${hook.id} already sends push to that URL`,
    );

    const listed = await acme.client.call(listHooks, {});
    expect(listed).toEqual({ hooks: [{ ...hook, breaker: 'closed' }] });
    const { Items } = await stack.clients.dynamodb.send(new ScanCommand({ TableName: stack.config.table }));
    const records = JSON.stringify([await acme.client.call(listAudit, {}), stack.logs]);
    expect(JSON.stringify(Items)).toContain(order.url);
    expect(JSON.stringify([Items, records])).not.toContain(secret);
    expect(records).toContain('POST /v1/hooks');
    expect(records).not.toContain('/credential');
  });

  test('what could never be sent is refused at once', async () => {
    // This tenant has no events, so nothing is ever sent for it.
    using server = await destination();
    const acme = await team(stack);
    const add = (url: string, rest = {}) => acme.client.call(addHook, { url, events: ['push'], ...rest });
    await expect(add(`http://[::1]:${server.port}/`)).rejects.toThrow('[::1] is a loopback address');
    await expect(add(server.url.replace('http', 'ftp'))).rejects.toThrow('starts with https:// or http://');
    await expect(add('not a url')).rejects.toThrow('starts with https:// or http://');
    await expect(add(server.url.replace('//', '//me:pw@'))).rejects.toThrow('no user name or password');
    await expect(add(server.url, { events: ['issues'] })).rejects.toThrow('workflow_job');
    for (let n = 0; n < MAX_HOOKS; n++) await add(`${server.url}/${n}`);
    await expect(add(server.url)).rejects.toThrow('a tenant may have 20 hooks');
  });
});

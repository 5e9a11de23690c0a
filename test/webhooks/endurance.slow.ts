import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { Webhooks } from '@octokit/webhooks';
import { expect, test } from 'vitest';
import { getDelivery, listHooks, redeliver } from '../../protocol/ci/hooks.ts';
import { matrixOf, team, workflow } from '../cells/fixtures.ts';
import { CI, ECHO, sandbox } from '../cli/sandbox.ts';
import { filesOf, idle, startConnected } from '../github/fixtures.ts';
import { insist, startTestDeployment } from '../router/fixtures.ts';
import { startTestStack, until } from '../support/stack.ts';
import { destination, LOOPBACK, subscribe } from './fixtures.ts';

/** Its jobs are skipped for want of a runner, and each is one delivery of `workflow_job`. */
function skip(tenant, sizes: number[], repository = 'acme/app') {
  const jobs = sizes.map((size, n) => [`job-${n}`, { 'runs-on': 'nowhere', ...matrixOf(size) }]);
  return tenant.start(workflow(Object.fromEntries(jobs)), { unmatched: 'skip', repository });
}

test('with one destination hanging, 1,000 deliveries to another are not held up, and none is lost', async () => {
  // No request times out, so the thousand can only get through beside those that hang.
  const hooks = { allow: LOOPBACK, timeoutMs: 3600_000 };
  await using stack = await startTestStack({ settings: { cacheMs: 20, hooks } });
  using hanging = await destination(() => undefined);
  using sound = await destination();
  const acme = await team(stack);
  const held = await subscribe(acme, hanging.url, ['workflow_job'], { repository: 'acme/held' });
  const free = await subscribe(acme, sound.url, ['workflow_job']);
  await skip(acme, [50], 'acme/held');
  await hanging.got(4);

  await skip(acme, [250, 250, 250, 200]);
  await sound.got(1000);
  expect([hanging.received.length, hanging.open.size]).toEqual([4, 4]);
  expect(new Set(sound.received.map(({ body }) => JSON.parse(body).workflow_job.id)).size).toBe(1000);

  hanging.recover();
  await Promise.all([held.logged(50, 'delivered'), free.logged(1000, 'delivered')]);
  expect([hanging.received.length, sound.received.length]).toEqual([50, 1000]);
  expect(hanging.mostOpen).toBe(4);
});

test('hooks follow a move with their secrets, their log and what is pending', async () => {
  // What fails is not tried again before the old cell has forgotten it.
  const hooks = { allow: LOOPBACK, retryMs: 3600_000, shelfMs: { workflow_job: 7200_000 } };
  const settings = { cacheMs: 100, settleMs: 500, removalQuietMs: 500, hooks };
  await using waggle = await startTestDeployment({ cells: { a: { settings }, b: { settings } } });
  using server = await destination(() => 503);
  const acme = await waggle.team('acme');
  const hook = await subscribe(acme, server.url, ['workflow_job']);
  await skip(acme, [1]);
  const [pending] = await until(hook.log, ([first]) => first?.attempts.length);
  server.recover();

  await waggle.switchTo('acme', 'b');
  await insist(() => skip(acme, [1]));
  await server.got(2);
  await waggle.moveEnded('acme');
  const name = { hook: hook.id, delivery: pending.id };
  expect(await acme.client.call(getDelivery, name)).toMatchObject(pending);
  const tickets = await until(
    () => ticketsIn(waggle.cell('b')),
    ({ length }) => length < 2,
  );
  expect(tickets).toEqual([expect.stringContaining(pending.id)]);

  await acme.client.call(redeliver, name);
  await hook.logged(2, 'delivered');
  const webhooks = new Webhooks({ secret: hook.secret });
  const verified = server.received.map(({ body, headers }) =>
    webhooks.verify(body, headers['x-hub-signature-256']),
  );
  expect(await Promise.all(verified)).toEqual([true, true, true]);
});

async function ticketsIn({ clients, config }) {
  const { Items } = await clients.dynamodb.send(new ScanCommand({ TableName: config.table }));
  return Items.filter(({ pk }) => pk.S === 'outbox#acme').map(({ sk }) => sk.S);
}

test('waggle hook adds, lists, shows, redelivers and removes', async () => {
  await using stack = await startTestStack({ settings: { cacheMs: 20, hooks: { allow: LOOPBACK } } });
  using server = await destination(
    ({ response }) => void response.writeHead(404).end('\u001b[2Jno\nsuch page'),
  );
  const [acme, box] = [await team(stack), sandbox({ [CI]: ECHO })];
  const hook = (args: string) =>
    box.waggle(['hook', ...args.split(' '), '--url', stack.url, '--token', acme.token]);
  const say = async (args: string) => {
    const { code, stdout, stderr } = await hook(args);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout;
  };

  const [, id, secret] = /hook (\w+) for workflow_job\n.*: (\w{40})\n$/.exec(
    await say(`add ${server.url} --event workflow_job`),
  );
  expect(await hook(`add ${server.url} --event issues`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('workflow_run'),
  });
  expect(await say('list')).toMatch(new RegExp(`${id} +workflow_job +all +closed +${server.url}/\n`));
  await skip(acme, [1]);
  expect(
    await until(
      () => say(`deliveries ${id}`),
      (text) => text.includes('failed'),
    ),
  ).toMatch(/workflow_job.completed +acme\/app +failed +1 +404\n/);
  const [{ id: delivery, body, headers }] = server.received;
  expect(await new Webhooks({ secret }).verify(body, headers['x-hub-signature-256'])).toBe(true);
  expect(await say(`deliveries ${id} ${delivery}`)).toContain(`Answer: no such page\nPayload: ${body}\n`);

  expect(JSON.parse(await say(`redeliver ${id} ${delivery} --json`))).toMatchObject({
    id: delivery,
    state: 'pending',
  });
  await until(() => server.received.length === 2);
  expect(await say(`rm ${id}`)).toBe(`Removed hook ${id}\n`);
  expect(await acme.client.call(listHooks, {})).toEqual({ hooks: [] });
});

test('a git push to GitHub reaches a hook as it came, and so does the run that it starts', async () => {
  const settings = { cacheMs: 100, hooks: { allow: LOOPBACK } };
  const waggle = await startConnected({ cells: { a: { settings } } });
  await using _ = { [Symbol.asyncDispose]: waggle.stop };
  using server = await destination();
  const org = await waggle.team(filesOf({ ci: idle('push') }));
  await subscribe(org, server.url, ['push', 'workflow_run']);
  const sha = await waggle.github.push(org.repo, { files: { 'a.txt': 'a' } });
  await server.got(3);

  const sent = Object.fromEntries(server.received.map(({ what, body }) => [what, JSON.parse(body)]));
  expect(sent.push).toEqual(org.latest('push').payload);
  expect(sent['workflow_run.completed']).toMatchObject({
    workflow_run: { head_sha: sha, html_url: expect.stringContaining(`${waggle.url}/runs/`) },
    installation: { id: org.installation },
  });
});

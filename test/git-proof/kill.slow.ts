/** The service is killed with SIGKILL, and the next one starts with an empty disk. */
import { DeleteMessageCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { pushesIn } from '../../cells/git/log/entry.ts';
import { queueName } from '../../cells/platform/config/topology.ts';
import type { WorkTree } from '../support/git-service.ts';
import { until } from '../support/until.ts';
import { isLogWrite, push, startCluster } from './fixtures.ts';

const READS = /^(GetItem|Query|S3 GET)$/;
const [MAIN, TOPIC, TAG, RESERVED] = ['heads/main', 'heads/topic', 'tags/v1', 'pull/1/head'].map(
  (name) => `refs/${name}`,
);

let cluster: Awaited<ReturnType<typeof startCluster>>;
let tree: WorkTree;
let before: Record<string, string>;
let after: Record<string, string>;

beforeAll(async () => {
  // Each repository's second push sets off a compaction.
  cluster = await startCluster({ cacheMs: 600_000, followUpMs: 1000, git: { compactAfterPushes: 2 } });
  tree = await cluster.workTree();
  const text = Array.from({ length: 500 }, (_, n) => `line ${n}\n`).join('');
  const first = await tree.commit({ 'src/a.txt': text });
  // A thin pack, which needs the first one.
  const second = await tree.commit({ 'src/a.txt': `${text}more\n` });
  await tree.git('tag', '--annotate', '--message=One', 'v1');
  before = { [MAIN]: first, [TOPIC]: first };
  after = { [MAIN]: second, [TAG]: await tree.git('rev-parse', 'v1') };
});
afterAll(() => cluster.stop());

async function newRepository() {
  const repository = await cluster.addRepository();
  await tree.git('push', repository.remote, `main~:${MAIN}`, `main~:${TOPIC}`);
  return repository;
}

/** It moves a branch, deletes one and makes a tag. It also names a ref that is refused. */
function pushTo(instance, { remote }) {
  return push(tree, instance.addressOf(remote), MAIN, `:${TOPIC}`, TAG, `main:${RESERVED}`);
}

/** Pushes, and kills the instance at its store call number `step`. Returns no `call` if there were not so many. */
async function pushAndKill(instance, repository, step: number, when: 'before' | 'after') {
  const seen = { call: undefined, committed: false, compacted: false };
  let calls = 0;
  instance.proxy.intercept = async (call) => {
    const number = calls++;
    if (number > step) return instance.ended;
    if (number < step || when === 'after') {
      await call.send();
      seen.committed ||= isLogWrite(call);
    }
    if (number === step) {
      await instance.kill();
      seen.call = call.name;
    }
    // The end of its lease.
    else seen.compacted ||= call.name === 'DeleteItem';
  };
  const told = await pushTo(instance, repository);
  await until(() => (calls > step ? seen.call : seen.compacted));
  return { ...seen, ...told };
}

/** Waits until each consumer's queue has had exactly the pushes that are in these repositories' logs. */
async function expectAnnounced(repositories) {
  const { config, clients } = cluster.stack;
  const owed = new Set();
  for (const repository of repositories) {
    for (const entry of await cluster.entriesOf(repository))
      for (const { id } of pushesIn(entry)) owed.add(`${repository.id} ${entry.sequence} ${id}`);
  }
  // The cell's own service takes the other consumers' messages.
  for (const consumer of ['triggers', 'hooks']) {
    const QueueUrl = config.queueUrlPrefix + queueName(config.name, consumer);
    const sent = new Set();
    await until(async () => {
      const { Messages = [] } = await clients.sqs.send(
        new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }),
      );
      for (const { Body, ReceiptHandle } of Messages) {
        const { repositoryId, sequence, push } = JSON.parse(Body);
        if (repositories.some(({ id }) => id === repositoryId))
          sent.add(`${repositoryId} ${sequence} ${push}`);
        await clients.sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
      }
      return Messages.length === 0 && owed.isSubsetOf(sent);
    });
    expect(sent).toEqual(owed);
  }
}

test('at each store call of a push and of its compaction: the push is whole or absent, and announced if whole', {
  timeout: 900_000,
}, async () => {
  await using cleanup = new AsyncDisposableStack();
  const repositories = [await newRepository()];
  const kills = [];
  let instance = cleanup.use(await cluster.startInstance());
  // So that this instance has cached what each later one has.
  await instance.soundRefs(repositories[0]);

  async function round(step: number, when: 'before' | 'after') {
    const repository = await newRepository();
    repositories.push(repository);
    const { call, committed, acknowledged, refused } = await pushAndKill(instance, repository, step, when);
    await instance.kill();
    instance = cleanup.use(await cluster.startInstance());

    const where = `killed ${when} call ${step}, ${call}`;
    expect(await instance.soundRefs(repository), where).toEqual(committed ? after : before);
    const answer = { acknowledged: [MAIN, TOPIC, TAG], refused: [RESERVED] };
    expect([{ acknowledged: [], refused: [] }, ...(committed ? [answer] : [])], where).toContainEqual({
      acknowledged,
      refused,
    });
    kills.push(
      `${when} ${call}: ${acknowledged.length > 0 ? 'acknowledged' : committed ? 'whole' : 'absent'}`,
    );
    return call;
  }

  for (let step = 0; ; step++) {
    const call = await round(step, 'after');
    if (!call) break;
    // Whether the store has seen a read makes no difference to anybody.
    if (!READS.test(call)) await round(step, 'before');
  }
  expect(kills).toEqual(
    expect.arrayContaining([
      ...['after S3 GET: absent', 'before S3 PUT: absent', 'after S3 PUT: absent'],
      ...['before PutItem: absent', 'after PutItem: whole', 'before SendMessageBatch: acknowledged'],
      ...['after S3 PUT: acknowledged', 'after PutItem: acknowledged', 'before DeleteItem: acknowledged'],
    ]),
  );
  await expectAnnounced(repositories);
});

test('a commit that arrives after its writer has died counts whole, unless another push was first', async () => {
  await using survivor = await cluster.startInstance();

  async function heldUp() {
    const repository = await newRepository();
    await using victim = await cluster.startInstance();
    const held = Promise.withResolvers();
    victim.proxy.intercept = (call) =>
      isLogWrite(call) ? victim.kill().then(() => held.resolve(call)) : call.send();
    expect(await pushTo(victim, repository)).toEqual({ acknowledged: [], refused: [] });
    expect(await survivor.soundRefs(repository)).toEqual(before);
    return { repository, commit: await held.promise };
  }
  const [late, overtaken] = await Promise.all([heldUp(), heldUp()]);

  await late.commit.send();
  expect(await survivor.soundRefs(late.repository)).toEqual(after);
  await tree.git('push', survivor.addressOf(overtaken.repository.remote), MAIN);
  await overtaken.commit.send();
  expect(await survivor.soundRefs(overtaken.repository)).toEqual({ ...before, [MAIN]: after[MAIN] });
  await expectAnnounced([late.repository, overtaken.repository]);
});

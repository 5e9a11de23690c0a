/** The git service's consumer of a queue, on a cell whose service has stopped. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { listDeadLetters } from '../../protocol/admin/admin.ts';
import { PullsMessage } from '../../protocol/git/work.ts';
import { Consumer } from '../../services/git/workers/consumer.ts';
import { connectTo } from '../hosted/fixtures.ts';
import { startTestStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let [stack, cell] = [];
beforeAll(async () => {
  stack = await startTestStack({ git: true });
  await stack.git.service.stop();
  cell = connectTo(stack);
});
afterAll(() => stack.stop());

const queue = () => `waggle-${cell.config.name}-pulls`;
const send = (repositoryId) =>
  cell.queues.send('pulls', [{ message: { kind: 'rules-changed', tenant: 'acme', repositoryId } }]);

function consume(handle) {
  const stopping = new AbortController();
  const worker = { queue: 'pulls', schema: PullsMessage, concurrency: 2, subject: () => 'one', handle };
  const running = new Consumer(worker, { cell, signal: stopping.signal }).run();
  return {
    async [Symbol.asyncDispose]() {
      stopping.abort();
      await running;
    },
  };
}

test('a message that fails comes back, one that is handled is deleted, and one that cannot be read is set aside', async () => {
  const seen = [];
  await using _ = consume(async ([{ repositoryId }]) => {
    if (seen.push(repositoryId) === 1) throw new Error('not yet');
  });
  await cell.queues.sendEntries(queue(), [{ MessageBody: 'nonsense' }]);
  await send(1);
  await until(
    () => cell.queues.depth(queue()),
    (depth) => depth === 0,
  );
  expect(seen).toEqual([1, 1]);
  const { queues } = await stack.admin.call(listDeadLetters, {});
  expect(queues.find((each) => each.queue === 'pulls').messages).toMatchObject([{ body: 'nonsense' }]);
});

test('a service that stops hands what it was working on to another', async () => {
  const [first, second] = [Promise.withResolvers(), Promise.withResolvers()];
  {
    await using _ = consume((messages, { signal }) => {
      first.resolve(messages);
      return new Promise((_, reject) => signal.addEventListener('abort', reject));
    });
    await send(2);
    await first.promise;
  }
  await using _ = consume(async (messages) => second.resolve(messages));
  expect(await second.promise).toEqual(await first.promise);
});

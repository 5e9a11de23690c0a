import { expect, test } from 'vitest';
import { Queue } from '../../scripts/sim/aws/queue.ts';
import { World } from '../../scripts/sim/world/world.ts';

/** Faults have not been started, so only SQS's ordinary behaviour shows. */
function setUp(name: string) {
  const world = new World(1);
  const dead = new Queue(world, 'dead');
  const queue = new Queue(world, name, { to: dead, maxReceives: 2 });
  async function receive(waitMs = 1000) {
    let batch: Awaited<ReturnType<Queue['receive']>> | undefined;
    void queue.receive({ most: 1, visibilityMs: 5000, waitMs }).then((got) => {
      batch = got;
    });
    await world.timeline.runUntil(() => batch !== undefined);
    return batch?.[0];
  }
  return { timeline: world.timeline, queue, dead, receive };
}

test('a message comes after its delay, again after its visibility, and then goes to the dead letters', async () => {
  const { timeline, queue, dead, receive } = setUp('plain');
  queue.send({ body: 'a', delayMs: 300 });
  const first = await receive();
  expect([first?.body, timeline.elapsed]).toEqual(['a', 300]);
  expect([(await receive(9000))?.receives, timeline.elapsed]).toEqual([2, 5300]);
  queue.delete(first?.receipt ?? '');
  expect([await receive(9000), dead.bodies]).toEqual([undefined, ['a']]);
});

test('a FIFO group waits for its message in flight, and other groups do not', async () => {
  const { queue, receive } = setUp('ordered.fifo');
  for (const body of ['a1', 'a1', 'a2', 'b1']) queue.send({ body, group: body[0], deduplication: body });
  const first = await receive();
  expect([first?.body, (await receive())?.body, await receive()]).toEqual(['a1', 'b1', undefined]);
  queue.delete(first?.receipt ?? '');
  expect((await receive())?.body).toBe('a2');
});

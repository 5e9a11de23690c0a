/**
 * People put pull requests in one merge queue, take them out, push to them and close them, and an admin pushes straight
 * to the base and rewinds it. Several instances consume the `pulls` queue, and the real sweeper keeps the time.
 */
import type { Cell } from '../../../cells/platform/cell.ts';
import { QUEUES, queueName } from '../../../cells/platform/config/topology.ts';
import type { Queue } from '../../../cells/pulls/queue/decisions/queue.ts';
import { withoutRequest, withRequest } from '../../../cells/pulls/queue/decisions/requests.ts';
import { advance } from '../../../cells/pulls/queue/worker/advance.ts';
import { queueStore, wakeQueues } from '../../../cells/pulls/queue/worker/store.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { NO_OBJECT } from '../../../protocol/git/refs.ts';
import { MINUTE, SECOND } from '../core/timeline.ts';
import { BASE, BASE_REF, type Change, headRefOf, Project } from '../merge-queue/project.ts';
import { type Hosting, Instances } from './git-service.ts';
import { pushThrough, type Queueing, queueHostOn } from './queue-host.ts';

const LEAST_TURNS = 5;

/** How the ids of people's pushes begin. */
export const BY_A_PERSON = 'person-';

export function setUpQueue(hosting: Hosting): Queueing {
  const { dice, timeline } = hosting.world;
  const project = new Project(dice, timeline, () => dice.spread(SECOND, 30 * SECOND));
  // The time-out is longer than the faults can hold up the start of a run.
  const settings = { runs: dice.between(1, 5), batchSize: dice.between(1, 6), timeoutMs: 7 * MINUTE };
  return { ...hosting, project, settings };
}

/** `onWithdrawn` hears of each entry that a person was told is out. Returns how to ask what the actors have yet to do. */
export function startQueueing(queueing: Queueing, onWithdrawn: (entry: number) => void): () => string[] {
  const { world, cell, repository, project } = queueing;
  const { dice, faults, timeline } = world;
  const instances = new Instances(queueing);
  const messages = cell.sqs.queue(queueName(cell.name, 'pulls'));
  // Hints may be lost.
  const hint = () => void (dice.chance(0.9) && messages.send({ body: 'a hint' }));
  project.onRunEnded = hint;

  async function consume(): Promise<never> {
    for (;;) {
      const batch = await messages.receive({
        most: 100,
        visibilityMs: QUEUES.pulls.visibilitySeconds * SECOND,
      });
      const service = instances.any();
      const isDone = await service.run((cell) =>
        advance(queueHostOn(service, cell, queueing)).then(() => true),
      );
      if (isDone) for (const { receipt } of batch) messages.delete(receipt);
      else await timeline.sleep(SECOND);
    }
  }
  for (let consumer = dice.between(1, 3); consumer > 0; consumer--) world.spawn('a consumer', consume);

  /** Until it has an answer. False if the ref had moved. */
  async function push(ref: string, draw: (before: string | undefined) => string): Promise<boolean> {
    for (; ; await timeline.sleep(SECOND)) {
      const service = instances.any();
      const isMade = await service.run(async () => {
        const state = await service.read();
        if (!state) return undefined;
        const [before, after] = [state.refs.get(ref), draw(state.refs.get(ref))];
        const updates = [{ ref, before: before ?? NO_OBJECT, after }];
        return (await pushThrough(service, BY_A_PERSON + dice.hex(16), updates, [after])) === undefined;
      });
      if (isMade !== undefined) return isMade;
    }
  }

  function request(decide: (queue: Queue, cell: Cell) => Queue): Promise<Queue | undefined> {
    return instances.any().run(async (cell) => {
      try {
        const queue = await queueStore(cell, repository, BASE).change((queue) => decide(queue, cell));
        await wakeQueues(cell, repository);
        return queue;
      } catch (error) {
        if (error instanceof ApiError && error.code === 'conflict') return undefined;
        throw error;
      }
    });
  }

  async function enqueue(change: Change): Promise<void> {
    await push(headRefOf(change), () => change.head);
    const wanted = project.requestFor(change, dice.chance(0.08));
    await request((queue) => withRequest(queue, wanted));
  }

  async function withdraw(change: Change): Promise<void> {
    let id: number | undefined;
    const after = await request((queue, { clock }) => {
      id = queue.entries.find(({ number }) => number === change.number)?.id;
      return withoutRequest(queue, change.number, project.requestFor(change).by, clock.now());
    });
    if (after && id !== undefined) onWithdrawn(id);
  }

  async function meddle(change: Change): Promise<void> {
    const deed = dice.pick(['withdraw', 'push', 'again', 'again', 'closed', 'unapproved'] as const);
    if (deed === 'withdraw') return withdraw(change);
    if (deed === 'again') return enqueue(change);
    if (change.state !== 'open') return;
    if (deed === 'push') {
      change.head = dice.hex(40);
      await push(headRefOf(change), () => change.head);
    } else change.state = deed;
    hint();
  }

  function propose(): Promise<void> {
    const flaw = dice.chance(0.15) ? 'fails' : dice.chance(0.01) ? 'hangs' : undefined;
    return enqueue(project.open({ flaw, file: dice.chance(0.15) ? dice.pick(['a.ts', 'b.ts']) : undefined }));
  }

  function pushToBase(): Promise<boolean> {
    const isRewound = dice.chance(0.3);
    return push(
      BASE_REF,
      (tip) => (isRewound && project.commits.get(tip ?? '')?.parent) || project.commit(tip),
    );
  }

  const busy = new Set(['the first push']);
  function keepDoing(
    name: string,
    leastPauseMs: number,
    longestPauseMs: number,
    act: () => Promise<unknown>,
  ): void {
    busy.add(name);
    world.spawn(name, async () => {
      for (let turn = 0; turn < LEAST_TURNS || !faults.over; turn++) {
        await timeline.sleep(dice.spread(leastPauseMs, longestPauseMs));
        await act();
      }
      busy.delete(name);
    });
  }
  world.spawn('the first push', async () => {
    while (!(await push(BASE_REF, (tip) => tip ?? project.commit())));
    for (let person = dice.between(1, 5); person > 0; person--)
      keepDoing(`person-${person}`, SECOND, 60 * SECOND, propose);
    keepDoing('a reviewer', SECOND, 40 * SECOND, async () => {
      const recent = [...project.changes.values()].slice(-10);
      if (recent.length > 0) await meddle(dice.pick(recent));
    });
    keepDoing('an admin', 5 * SECOND, 120 * SECOND, pushToBase);
    busy.delete('the first push');
  });
  return () => Array.from(busy, (name) => `${name} is still busy`);
}

/** The limits on what a commit or a delivery can make a cell read. */
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { TURNS, Turns } from '../../cells/platform/runtime/turns.ts';
import { changedFiles } from '../../cells/sources/triggers/commits.ts';
import { handleTrigger } from '../../cells/sources/worker.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { LIMITS as WORKFLOW } from '../../workflow/core/limits.ts';
import { type Connected, filesOf, idle, startConnected } from '../github/fixtures.ts';
import { named, text } from './fixtures.ts';

let world: Connected;
beforeAll(async () => {
  world = await startConnected();
});
afterAll(() => world.stop());

test.for([
  [
    'too many workflows',
    { files: filesOf(named(LIMITS.workflowFiles + 1, idle('push'))) },
    '300 is the limit',
  ],
  [
    'too much in its workflows',
    { files: filesOf(named(9, `#${text(500_000)}`)) },
    `${LIMITS.requestBytes} is the limit`,
  ],
  [
    'workflows that weigh too much, although each is broken',
    { files: filesOf(named(9, `a: &a ${text(100_000)}\nb: [${'*a, '.repeat(19)}]`)) },
    `limit of ${WORKFLOW.commitWeight} in weight`,
  ],
])('a push with %s starts nothing, and says why', async ([, push, reason]) => {
  const team = await world.team();
  await world.github.push(team.repo, push);
  expect(await team.outcome('push')).toMatchObject({ runs: [], reason: expect.stringContaining(reason) });
});

test('once one task has used up the time of an invocation, it goes on and the others are put back', async () => {
  const team = await world.team(filesOf({ a: idle('push') }));
  const cell = world.connect();
  const send = vi.spyOn(cell.queues, 'send').mockResolvedValue();
  const task = { kind: 'survey', tenant: team.name, installation: team.installation, repository: team.repo };

  let now = 0;
  const turns = new Turns({ now: () => now });
  const [slow, other] = [turns.task('loud'), turns.task(team.name)];
  slow(() => (now += TURNS.tasksMs - 1));
  await handleTrigger(cell, task, other);
  expect(send).not.toHaveBeenCalled();

  slow(() => now++);
  await handleTrigger(cell, task, other);
  expect(send.mock.calls).toMatchObject([['triggers', [{ message: task }]]]);
  expect(slow(() => 'goes on')).toBe('goes on');
});

test('a delivery with too large a payload starts nothing, and says why', async () => {
  const team = await world.team(filesOf({ a: idle('push') }));
  await world.github.push(team.repo);
  const { payload } = team.latest('push');
  await world.github.deliver('push', { ...payload, compare: payload.compare + text(2 << 20) });
  expect((await team.outcome('push')).reason).toContain('over the limit of 2097152 characters');
});

test('a list of over 30,000 changed files counts as unknown', async () => {
  const listed = (length) =>
    changedFiles({ pullRequestFiles: async () => Array(length).fill('a') }, { pull: { number: 1 } }, {});
  expect(await listed(30_000)).toHaveLength(30_000);
  expect(await listed(30_001)).toBeUndefined();
});

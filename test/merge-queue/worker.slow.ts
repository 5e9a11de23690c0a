/** The queue on real stores and real git. No worker runs: a test says when messages are handled. */
import { beforeAll, expect, test } from 'vitest';
import { ABANDONED } from '../../cells/ci/orchestrator/abandon.ts';
import { readQueue } from '../../cells/pulls/queue/worker/store.ts';
import { reconcile } from '../../cells/pulls/reconcile.ts';
import { changeHosted } from '../../cells/repositories/hosted/change.ts';
import { editTenant, setSuspended } from '../../cells/tenancy/tenants.ts';
import { HOUR_MS } from '../../protocol/core/time.ts';
import { project } from '../merging/fixtures.ts';
import { startStorage } from '../support/git-store.ts';

const storage = await startStorage();
const instance = storage.instance();
beforeAll(() => storage.stop);

/** With one entry, which waits for the status "lint". */
async function busyQueue() {
  const p = await project(storage, instance);
  await p.protect('main', { queue: true, checks: ['lint'] });
  const number = await p.propose('one');
  await p.pass(await p.tip('one'));
  await p.merge(number);
  const { tenant, id: repositoryId } = p.repository;
  const due = () => reconcile([{ kind: 'queue-due', tenant, repositoryId }], p.context);
  await due();
  return { ...p, due, queue: () => readQueue(instance.cell, p.repository, 'main') };
}

test('a queue that is only due does no work for the pull requests outside it', async () => {
  const p = await busyQueue();
  const other = await p.propose('other');
  await p.due();
  expect(await p.tip(`refs/pull/${other}/merge`)).toBeUndefined();
  await p.handle([other]);
  expect(await p.tip(`refs/pull/${other}/merge`)).toBeDefined();
});

test('archiving a repository empties its queue, and leaves no branch', async () => {
  const p = await busyQueue();
  await changeHosted(instance.cell, p.repository, { archived: true });
  await p.due();
  expect(await p.queue()).toMatchObject({ entries: [], outbox: [], ended: [{ reason: 'queue-removed' }] });
  expect(await p.git('for-each-ref', 'refs/heads/gh-readonly-queue')).toBe('');
});

test("a suspended tenant's entries do not time out, and land once it is resumed", async () => {
  const p = await busyQueue();
  async function suspend(on: boolean, hours: number) {
    await setSuspended(instance.cell, 'acme', on);
    storage.time.aheadMs += hours * HOUR_MS;
    await p.due();
  }
  await suspend(true, 1);
  await suspend(false, 24);
  const { groups, ended } = await p.queue();
  expect(ended).toEqual([]);
  await p.pass(groups[0].sha);
  await p.due();
  expect(await p.tip('main')).toBe(groups[0].sha);
});

test('the cell that a tenant leaves gives up the runs of its groups, once the move cannot be undone', async () => {
  const p = await busyQueue();
  const [{ sha }] = (await p.queue()).groups;
  async function isAbandonedWhen(phase: string) {
    await editTenant(instance.cell, 'acme', (tenant) => ({
      ...tenant,
      gitDeparture: { id: 1, since: 0, phase: 'handed-over' },
      departure: { id: 1, since: 0, url: 'http://127.0.0.1', phase },
    }));
    storage.time.aheadMs += HOUR_MS;
    await p.due();
    const items = await instance.cell.table.raw.partition(`${ABANDONED.name}#acme`);
    return items.some(({ sk }) => sk.S.includes(sha));
  }
  expect([await isAbandonedWhen('frozen'), await isAbandonedWhen('left')]).toEqual([false, true]);
});

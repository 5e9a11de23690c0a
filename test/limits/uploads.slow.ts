/** The limits on uploads and on what they leave. An upload takes its room by the size that it announces. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { requireRoom } from '../../cells/ci/archives/artifact-quota.ts';
import { maintainArchive } from '../../cells/lifecycle/storage-worker.ts';
import { Settings } from '../../cells/platform/config/config.ts';
import { beginArtifact, commitArtifact, deleteOwnArtifact } from '../../protocol/ci/artifacts.ts';
import { beginCacheSave } from '../../protocol/ci/cache.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { DAY_MS, HOUR_MS } from '../../protocol/core/time.ts';
import { jobOf, manifestsOf, objectsOf, VERSION, withToken } from '../cache/fixtures.ts';
import { finish, team } from '../cells/fixtures.ts';
import { startTestDeployment } from '../router/fixtures.ts';
import { startTestStack, type TestStack, until } from '../support/stack.ts';
import { cellOf, range, refused, text } from './fixtures.ts';

const ROOM = 100;
const SETTINGS = { leaseMs: 600_000, downloadGraceMs: 1, tenantArtifactBytes: ROOM };

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack({ settings: SETTINGS });
});
afterAll(() => stack.stop());

const later = (ms: number) => cellOf(stack, { now: () => Date.now() + ms, sleep: async () => {} });

describe.concurrent("a tenant's artifacts", () => {
  const begin = ({ client }, bytes) => client.call(beginArtifact, { name: 'more', bytes });

  test('take their room over all runs, with those under way. The cache and other tenants take none of it', async () => {
    const [acme, other] = [await team(stack), await team(stack)];
    const [first, second] = [await jobOf(acme), await jobOf(acme, { repository: 'acme/other' })];
    await Promise.all([first.save('deps', text(ROOM)), (await jobOf(other)).upload('a', text(ROOM))]);
    await first.upload('a', text(60));
    await first.stageArtifact('b', text(30));
    await refused(
      begin(second, 11),
      "a tenant's artifacts may take 100 B. They take 90 B, and this one has 11 B",
    );
    await begin(second, 10);
  });

  test('give it back, once each, when they are deleted, expire or are never finished', async () => {
    const acme = await team(stack);
    const job = await jobOf(acme);
    await job.upload('kept', text(10));
    const { id } = await job.upload('deleted', text(30));
    const failed = await job.stageArtifact('failed', text(30));
    await job.upload('brief', text(30), { expiresAt: Date.now() + HOUR_MS });
    await refused(begin(job, 1), 'They take 100 B');

    await job.client.call(deleteOwnArtifact, { name: 'deleted', id });
    const ending = (await manifestsOf(stack, acme.name)).filter(({ target }) => target.name !== 'kept');
    expect(ending.map(({ id }) => id)).toContain(failed.upload);
    // One storage worker drops it, and two at once delete it.
    for (const [hours, workers] of [
      [7, 1],
      [8, 2],
    ]) {
      const look = ({ id }) =>
        maintainArchive(later(hours * HOUR_MS), { kind: 'manifest', tenant: acme.name, id });
      await Promise.all(ending.flatMap((manifest) => range(workers).map(() => look(manifest))));
    }
    await until(
      () => manifestsOf(stack, acme.name),
      (all) => all.length === 1,
    );
    const refusal = () => requireRoom(later(0), acme.name, ROOM + 1).catch(({ message }) => message);
    // The cell's own storage worker may be the one that deletes the first of them.
    await until(refusal, (message) => message.includes('They take 10 B'));
    await begin(job, 90);
  });

  test('do not count past the day on which they expire, whatever became of them', async () => {
    const acme = await team(stack);
    await (await jobOf(acme)).upload('a', text(ROOM), { expiresAt: Date.now() + DAY_MS });
    await refused(requireRoom(later(0), acme.name, 1), 'They take 100 B');
    await requireRoom(later(2 * DAY_MS), acme.name, ROOM);
  });

  test('take 50 TiB by default', async () => {
    const { name } = await stack.addTenant();
    const cell = cellOf({ ...stack, config: { ...stack.config, settings: Settings.parse({}) } });
    await requireRoom(cell, name, 50 * 1024 ** 4);
    await refused(requireRoom(cell, name, 50 * 1024 ** 4 + 1), 'may take 50.0 TiB');
  });

  test('take the same room after a move', async () => {
    const settings = { ...SETTINGS, cacheMs: 100, settleMs: 500, removalQuietMs: 500 };
    await using waggle = await startTestDeployment({ cells: { a: { settings }, b: { settings } } });
    const acme = await waggle.team('acme');
    const run = await acme.start(acme.flow({ a: {} }));
    const before = withToken(await acme.a.claim());
    await before.upload('a', text(60));
    await finish(before);
    await acme.waitForRun(run);
    await waggle.switchTo('acme', 'b');
    await waggle.moveEnded('acme');

    await acme.start(acme.flow({ a: {} }));
    await refused(begin(withToken(await acme.b.claim()), 41), 'They take 60 B');
  });
});

describe.concurrent("a job's uploads", () => {
  test('are 100 at once, however they race. One that ends makes room, and other jobs have their own', async () => {
    const acme = await team(stack);
    const [job, other] = [await jobOf(acme), await jobOf(acme)];
    const begin = ({ client }, key) => client.call(beginCacheSave, { key, version: VERSION, bytes: 1 });
    const staged = await job.stageArtifact('a', 'a');
    const tries = await Promise.allSettled(range(LIMITS.openUploads + 4).map((n) => begin(job, `${n}`)));
    expect(tries.flatMap(({ reason }) => reason?.message ?? [])).toEqual(
      Array(5).fill(expect.stringContaining('a job may have 100 uploads open at once')),
    );
    expect(await manifestsOf(stack, acme.name)).toHaveLength(LIMITS.openUploads);
    await begin(other, 'other');

    await job.client.call(commitArtifact, staged);
    await begin(job, 'last');
    await refused(begin(job, 'more'), '100 uploads');
  });

  test('are given up after 6 hours although the job still runs, and are looked at ever more seldom', async () => {
    const acme = await team(stack);
    const job = await jobOf(acme);
    const staged = await job.stageArtifact('a', 'a');
    const [{ giveUpAt, dueAt }] = await manifestsOf(stack, acme.name);
    const begunAt = dueAt - SETTINGS.leaseMs;
    expect(giveUpAt - begunAt).toBe(6 * HOUR_MS);
    async function lookAt(now: number) {
      const cell = cellOf(stack, { now: () => now, sleep: async () => {} });
      await maintainArchive(cell, { kind: 'manifest', tenant: acme.name, id: staged.upload });
      return (await manifestsOf(stack, acme.name))[0];
    }

    expect(await lookAt(begunAt + HOUR_MS)).toMatchObject({ dueAt: begunAt + 1.5 * HOUR_MS });
    expect(await lookAt(giveUpAt - 1)).toMatchObject({ state: 'uploading', dueAt: giveUpAt });
    await lookAt(giveUpAt);
    await expect(job.client.call(commitArtifact, staged)).rejects.toThrow('has been discarded');
    expect(await lookAt(giveUpAt + HOUR_MS)).toBeUndefined();
    expect(await objectsOf(stack, acme.name)).toEqual([]);
  });
});

/** Cells are upgraded in waves, and the router last. A move that meets an upgrade loses nothing. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createToken, putPool } from '../../protocol/admin/admin.ts';
import { getPlacement, moveTenant, placeTenant } from '../../protocol/admin/router.ts';
import { rerun } from '../../protocol/ci/runs.ts';
import { secretRoutes } from '../../protocol/ci/secrets.ts';
import { Client } from '../../protocol/client/client.ts';
import { RELEASES, releaseFolder } from '../../scripts/releases.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { ROOT } from '../cli/sandbox.ts';
import { poolOf, tenantOf, until } from '../support/stack.ts';

const settings = { cacheMs: 100, settleMs: 500, leaseMs: 120_000 };
const SECRETS = { STORED: 'stored', GIVEN: 'given' };

const local = (root: string, file: string) => import(join(root, 'local', file));
const adminOf = ({ url, adminToken: token }) => new Client({ url, token });

/** Leaves a tenant with a secret and a run that was given another. */
async function fill(router, tenant: string, cell: string) {
  const admin = adminOf(router);
  await admin.call(placeTenant, { tenant, cell, cap: 10 });
  await admin.call(putPool, { name: tenant, labels: ['ubuntu-*'], tenant, reuse: true });
  const [member, runner] = await Promise.all([
    admin.call(createToken, { grant: { role: 'tenant-admin', tenant } }),
    admin.call(createToken, { grant: { role: 'runner', pool: tenant } }),
  ]);
  const team = tenantOf(router.url, tenant, member.token);
  await team.client.call(secretRoutes.put, { name: 'STORED', value: SECRETS.STORED });
  const env = { A: '${{ secrets.STORED }}', B: '${{ secrets.GIVEN }}' };
  const run = await team.start(workflow({ a: { env } }), { secrets: { GIVEN: SECRETS.GIVEN } });
  await finish(await poolOf(router.url, tenant, runner.token).claim());
  await team.waitForRun(run);

  /** Once the move is over: where the tenant is, and the secrets that a re-run gets there. */
  return async (router) => {
    const placement = await until(
      () => adminOf(router).call(getPlacement, { tenant }),
      ({ move }) => !move,
    );
    await tenantOf(router.url, tenant, member.token).client.call(rerun, { run });
    return { ...placement, secrets: (await poolOf(router.url, tenant, runner.token).claim()).secrets };
  };
}

describe.each(Object.values(RELEASES))('a move that meets %s', { timeout: 240_000 }, (commit) => {
  const released = releaseFolder(commit);

  test('ends with this release, if it began with that one', async () => {
    using folder = mkdtempDisposableSync(join(tmpdir(), 'waggle-'));
    const options = { dataDir: folder.path, cells: { a: { settings }, b: { settings } } };
    const reached = Promise.withResolvers<void>();
    const stopAtBlobs = async (url, init) => {
      if (!url.endsWith('/pack') || JSON.parse(init.body).pass !== 'blobs') return fetch(url, init);
      reached.resolve();
      return Response.json({ waiting: 'the upgrade' });
    };
    const before = await (await local(released, 'deployment.ts')).startDeployment({
      ...options,
      router: { fetch: stopAtBlobs, settings: { followUpMs: 1000 } },
    });
    const outcome = await fill(before.router, 'acme', 'a');
    await adminOf(before.router).call(moveTenant, { tenant: 'acme', to: 'b' });
    await reached.promise;
    await before.stop();

    const after = await (await local(ROOT, 'deployment.ts')).startDeployment({
      ...options,
      router: { tickMs: 1000 },
    });
    await using _ = { [Symbol.asyncDispose]: after.stop };
    expect(await outcome(after.router)).toMatchObject({ cell: 'b', secrets: SECRETS });
  });

  test("ends between two upgraded cells under that release's router, and is rolled back from a cell that is not upgraded", async () => {
    await using cleanup = new AsyncDisposableStack();
    const groundOf = async (root) => (await local(root, 'ground.ts')).prepareGround({}, cleanup);
    const grounds = { [released]: await groundOf(released), [ROOT]: await groundOf(ROOT) };
    const start = async ([name, root]) => {
      const cell = await (await local(root, 'stack.ts')).startCell(grounds[root], name, { settings });
      cleanup.defer(cell.stop);
      return { name, url: cell.url, adminToken: { value: cell.adminToken } };
    };
    const router = await (await local(released, 'router.ts')).startRouter(grounds[released], {}, () =>
      Promise.all(Object.entries({ a: released, b: ROOT, c: ROOT }).map(start)),
    );
    cleanup.defer(router.stop);

    const move = async (tenant, from, to) => {
      const outcome = await fill(router, tenant, from);
      await adminOf(router).call(moveTenant, { tenant, to });
      return outcome(router);
    };
    expect(await Promise.all([move('early', 'a', 'b'), move('late', 'b', 'c')])).toMatchObject([
      { cell: 'a', secrets: SECRETS, rolledBack: expect.stringContaining('the same release') },
      { cell: 'c', secrets: SECRETS },
    ]);
  });
});

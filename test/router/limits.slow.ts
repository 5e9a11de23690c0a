import { expect, test } from 'vitest';
import { removeTenant } from '../../protocol/admin/tenancy.ts';
import { reviewJob } from '../../protocol/ci/runs.ts';
import { changeEnvironment } from '../../protocol/ci/secrets.ts';
import { finish } from '../cells/fixtures.ts';
import { until } from '../support/until.ts';
import { belongings, insist, startTestDeployment } from './fixtures.ts';

const settings = {
  ...{ cacheMs: 100, settleMs: 500, removalQuietMs: 500, leaseMs: 120_000 },
  ...{ tenantUnfinishedRuns: 1, tenantRepositories: 1 },
};

test('a tenant at its limits moves with its waiting run and its repositories, and its removal leaves nothing', async () => {
  await using world = await startTestDeployment({ cells: { a: { settings }, b: { settings } } });
  const acme = await world.team('acme');
  const kindsIn = async (cell: string) =>
    new Set((await belongings(world.cell(cell), 'acme')).map((key) => key.split('#')[0]));
  await acme.client.call(changeEnvironment, { repository: 'acme/app', name: 'live', approval: true });
  const run = await acme.start(acme.flow({ deploy: { environment: 'live' } }));
  await acme.why(run, 'deploy', 'approval');
  expect([...(await kindsIn('a'))]).toEqual(expect.arrayContaining(['unfinished', 'repository-names']));

  await world.switchTo('acme', 'b');
  await world.moveEnded('acme');
  await until(
    () => kindsIn('a'),
    (kinds) => !kinds.has('unfinished') && !kinds.has('repository-names'),
  );
  await expect(insist(() => acme.submit(acme.flow({ a: {} }), { repository: 'acme/new' }))).rejects.toThrow(
    'limit of 1 repositories',
  );
  await acme.client.call(reviewJob, { job: (await acme.jobNamed(run, 'deploy')).id, approve: true });
  await finish(await acme.b.claim());
  expect((await acme.waitForRun(run)).conclusion).toBe('success');

  await acme.start(acme.flow({ a: {} }));
  expect(await kindsIn('b')).toContain('unfinished');
  await world.admin.call(removeTenant, { name: 'acme' });
  await until(
    () => kindsIn('b'),
    ({ size }) => size === 0,
  );
});

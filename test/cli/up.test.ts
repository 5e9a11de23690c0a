import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tenantOf, until } from '../support/stack.ts';
import { ECHO, OLD_NODE, sandbox, workflow } from './sandbox.ts';

test('after kill -9, a cell comes back with its tokens and finishes all that it had accepted', async () => {
  const box = sandbox();
  const args = ['up', '--data', 'data', '--port', '0', '--runners', '2', '--lease', '4'];
  async function up(command?: string[]) {
    const cell = box.start(args, { command });
    const [, url = '', token = ''] = await cell.printed(/WAGGLE_URL=(\S+)\nexport WAGGLE_TOKEN=(\S+)\n/);
    return { ...cell, token, tenant: tenantOf(url, 'local', token) };
  }

  const before = await up(OLD_NODE);
  expect(await box.waggle(args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('another cell is running'),
  });
  const [finished] = (await before.tenant.run(ECHO)).jobs;
  const hold = join(box.base, 'hold');
  box.write({ hold: '' }, box.base);
  const interrupted = await before.tenant.start(
    workflow(
      `  wait:\n    runs-on: self-hosted\n    steps:\n      - run: echo "held $((1 + 1))"; while test -e '${hold}'; do sleep 0.1; done`,
    ),
  );
  const [held] = (await before.tenant.waitForRun(interrupted, ({ jobs }) => jobs[0]?.state === 'running'))
    .jobs;
  await until(async () => (await before.tenant.log(held?.id ?? '')).includes('held 2'));
  const accepted = await Promise.all([1, 2, 3].map(() => before.tenant.submit(ECHO)));
  before.child.kill('SIGKILL');
  await before.ended;
  rmSync(hold);

  const after = await up();
  expect(after.token).toBe(before.token);
  expect(await after.tenant.log(finished?.id ?? '')).toContain('hello');
  for (const event of accepted) {
    const { runs } = await after.tenant.waitForEvent(event);
    expect(await Promise.all(runs.map((run) => after.tenant.waitForRun(run)))).toMatchObject([
      { conclusion: 'success' },
    ]);
  }
  expect(await after.tenant.waitForRun(interrupted)).toMatchObject({
    conclusion: 'success',
    jobs: [{ attempts: 2 }],
  });

  const mode = (path: string) => statSync(join(box.repo, 'data/cell', path)).mode & 0o777;
  expect(['.', 'a.key', 'identity.json', 'tokens.json'].map(mode)).toEqual([0o700, 0o600, 0o600, 0o600]);
  expect(box.git('status --porcelain')).toBe('');
  after.child.kill('SIGTERM');
  expect((await after.ended).code).toBe(0);
});

import { expect, test } from 'vitest';
import { ECHO, sandbox } from '../cli/sandbox.ts';
import { tenantOf } from '../support/stack.ts';

test('an operator starts two cells, onboards a tenant, and moves it', async () => {
  const box = sandbox();
  const up = box.start(['up', '--data', 'data', '--port', '0', '--runners', '1']);
  const [, url, admin] = await up.printed(/WAGGLE_URL=(\S+)\n.*\nexport WAGGLE_ADMIN_TOKEN=(\S+)\n/);
  const attempt = (args: string) =>
    box.waggle(args.split(' '), { env: { WAGGLE_URL: url, WAGGLE_ADMIN_TOKEN: admin } });
  async function waggle(args: string) {
    const { code, stdout, stderr } = await attempt(args);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  }

  expect(await waggle('tenant add acme --cap 4')).toBe(
    'Tenant acme, in cell b: weight 1, at most 4 jobs at once',
  );
  const [token] = await Promise.all([
    waggle('token create --tenant acme'),
    waggle('tenant set acme --weight 2'),
  ]);
  const acme = tenantOf(url, 'acme', token);
  expect(await acme.run(ECHO)).toMatchObject({ conclusion: 'success', number: 1 });

  expect(await waggle('tenant move acme')).toContain('Tenant acme starts its runs in cell a');
  expect(await acme.run(ECHO)).toMatchObject({ conclusion: 'success', number: 2 });
  await Promise.all([waggle('cell cordon b'), waggle('tenant suspend acme --reason unpaid')]);

  const [tenants, shown, cells, breaker, unconfirmed, audit] = await Promise.all([
    waggle('tenant list'),
    waggle('tenant show acme --json'),
    waggle('cell list --json'),
    attempt('breaker'),
    attempt('tenant rm local'),
    waggle('audit --all'),
  ]);
  expect(tenants).toMatch(/\nacme +a +suspended \(unpaid\) +2 +4.*\nlocal +a +active/);
  expect(audit).toMatch(/router +- +admin +done +PUT \/v1\/cells\/:name\/mode +.*cordoned/);
  expect(JSON.parse(shown)).toMatchObject({ name: 'acme', cell: 'a', cap: 4 });
  expect(JSON.parse(cells).cells).toMatchObject([{ mode: 'open', tenants: 2 }, { mode: 'cordoned' }]);
  expect(breaker).toMatchObject({ code: 2, stderr: expect.stringContaining('name one of a, b with --cell') });
  expect(unconfirmed).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  const [named, removed] = await Promise.all([waggle('breaker --cell b'), waggle('tenant rm local --yes')]);
  expect([named, removed]).toEqual([
    expect.stringContaining('closed'),
    expect.stringContaining('is removed'),
  ]);
  up.child.kill('SIGTERM');
  await up.ended;
});

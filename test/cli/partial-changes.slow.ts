import { afterAll, expect, test } from 'vitest';
import { startTestStack } from '../support/stack.ts';
import { sandbox } from './sandbox.ts';

const stack = await startTestStack();
afterAll(() => stack.stop());
const { token } = await stack.addTenant();
const env = { WAGGLE_URL: stack.url, WAGGLE_TOKEN: token, WAGGLE_ADMIN_TOKEN: stack.adminToken };

test('"environment set" changes the rules that it names, and removes one only when asked', async () => {
  const box = sandbox();
  const environment = async (args: string) => {
    const { code, stdout, stderr } = await box.waggle(`environment ${args} --repo acme/app`.split(' '), {
      env,
    });
    return code === 0 ? stdout.trim() : `${code}: ${stderr}`;
  };
  await environment('set live --branch main --approval');
  expect(await environment('set live --tag v*')).toBe('live: from branch main, tag v*, after approval');
  expect(await environment('set live')).toMatch(/^2: .*name a rule to change/);
  expect(await environment('set live --tag v1 --no-tags')).toMatch(/^2: .*cannot be used with/);
  expect(await environment('set live --no-branches')).toBe('live: from tag v*, after approval');
  expect(await environment('set live --no-approval')).toBe('live: from tag v*');
  expect(await environment('rm LIVE')).toContain('Removed the rules');
  expect(await environment('rm live')).toMatch(/^2: .*has no environment "live"/);
});

test('"pool set" changes the limits of containers that it names', async () => {
  const box = sandbox();
  const limits = async (args: string) =>
    JSON.parse((await box.waggle(`pool ${args} --json`.split(' '), { env })).stdout).containers;
  await limits('add big --label big --memory-mb 512');
  expect(await limits('set big --cpus 2')).toEqual({ cpus: 2, memoryMb: 512 });
  expect(await limits('set big --no-limits --cpus 1')).toEqual({ cpus: 1 });
});

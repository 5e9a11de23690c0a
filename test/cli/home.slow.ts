import { expect, test } from 'vitest';
import { tenantOf } from '../support/stack.ts';
import { CI, sandbox, workflow } from './sandbox.ts';

const SHOW = 'echo "home=$HOME"; echo "logins=$(grep -c authToken ~/.npmrc)"';
const WORKFLOW = workflow(
  `  show: { runs-on: ubuntu-latest, steps: [run: '${SHOW}'] }`,
  '[push, pull_request]',
);
const shown = (output: string) =>
  Object.fromEntries([...output.matchAll(/(home|logins)=([/\d].*)$/gm)].map((found) => found.slice(1)));

function machine() {
  const box = sandbox({ [CI]: WORKFLOW });
  box.write(
    { '.npmrc': 'registry=https://mirror.test/\n//mirror.test/:_authToken=mirror-login\n' },
    box.home,
  );
  return box;
}

test("waggle run gives each run the same fresh HOME, a fork's without logins, and the real one on request", async () => {
  const box = machine();
  const run = async (...args: string[]) => shown((await box.waggle(['run', ...args])).stdout);
  const first = await run();
  expect(first).toEqual({ home: expect.stringContaining(box.tmp), logins: '1' });
  expect(await run('--real-home')).toEqual({ home: box.home, logins: '1' });

  box.git('switch --create topic');
  box.commit({ file: '' });
  box.write(
    { 'fork.json': '{"pull_request":{"head":{"repo":{"full_name":"eve/app","fork":true}}}}' },
    box.base,
  );
  expect(await run('--event', 'pull_request', '--payload', '../fork.json')).toEqual({
    ...first,
    logins: '0',
  });
});

test('waggle up passes --real-home on to its machines', async () => {
  const box = machine();
  const up = box.start(['up', '--port', '0', '--cells', '1', '--real-home']);
  const [, url = '', token = ''] = await up.printed(/WAGGLE_URL=(\S+)\nexport WAGGLE_TOKEN=(\S+)\n/);
  const tenant = tenantOf(url, 'local', token);
  const { jobs } = await tenant.run(WORKFLOW);
  expect(shown(await tenant.log(jobs[0].id)).home).toBe(box.home);
});

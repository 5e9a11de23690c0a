import { expect, test } from 'vitest';
import { startTestStack } from '../support/stack.ts';
import { CI, sandbox, workflow } from './sandbox.ts';

const SOURCE = workflow(`
  say:
    runs-on: ubuntu-latest
    env: { A: job, B: job }
    steps:
      - env: { B: step }
        run: echo "got $A $B $C \${{ env.A }}"; echo "::error file=a.ts,line=1,col=2::wrong"; exit 1`);

test('a run is detached from on a named server, with --env, and then watched to its end', async () => {
  await using stack = await startTestStack();
  const [tenant, pool] = await Promise.all([stack.addTenant(), stack.addPool()]);
  const box = sandbox({ [CI]: SOURCE });
  const env = { WAGGLE_URL: stack.url, WAGGLE_TOKEN: tenant.token, C: 'inherited' };

  const detached = await box.waggle('run --detach --json --env A=flag --env B=flag --env C'.split(' '), {
    env,
  });
  const [{ id, conclusion }] = JSON.parse(detached.stdout).runs;
  expect({ code: detached.code, conclusion }).toEqual({ code: 0, conclusion: null });
  expect(detached.stderr.split('\n')[0]).toBe(
    `Running on ${stack.url}, which gets a copy of the working tree`,
  );
  expect(detached.stderr).toContain(`waggle watch ${id}\n`);

  // Whoever only watches does not cancel.
  const impatient = box.start(['watch', id], { env });
  await impatient.printed(/CI \(/);
  impatient.child.kill('SIGINT');
  await impatient.ended;

  const [{ code, stdout, stderr }] = await Promise.all([
    box.waggle(['watch', id, '--json'], { env }),
    box.waggle(['runner', '--once'], { env: { ...env, WAGGLE_RUNNER_TOKEN: pool.token } }),
  ]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^\[say\] +got flag step inherited flag$/m);
  expect(stderr).toContain('\na.ts:1:2: error: wrong [say]\n');
  expect(JSON.parse(stdout).runs).toMatchObject([
    { id, conclusion: 'failure', jobs: [{ failedStep: expect.stringMatching(/^Run echo/), folder: null }] },
  ]);
});

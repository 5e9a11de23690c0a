import { expect, test } from 'vitest';
import { run } from './harness.ts';

const failing = (output) => [{ name: 'Install', run: `printf '%s\\n' '${output}' >&2; exit 1` }];

test.for([
  ['After this operation, 1 kB will be used.\nDo you want to continue? [Y/n] Abort.', 'Add -y'],
  [
    'sudo: a terminal is required to read the password\nsudo: a password is required',
    'sudo asked for a password',
  ],
  ['sudo: apt-get: command not found', 'lacks the sudo or apt'],
  ['step.sh: 1: sudo: not found', 'lacks the sudo or apt'],
])(
  "a failure that comes of this machine's not being GitHub's names its cause: %s",
  async ([output, cause]) => {
    expect((await run(failing(output))).reason).toContain(cause);
  },
);

test('what a step printed long before it failed is not taken for the cause', async () => {
  const job = await run(failing(`sudo: a password is required\n${'tests ran\n'.repeat(50)}`));
  expect(job.reason).toBe('step "Install" exited with code 1');
});

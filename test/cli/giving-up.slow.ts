/** `waggle run` on a throwaway cell with a fault in it. In this process, since that is where a fault can be put. */
import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { run } from '../../cli/commands/run.ts';
import { CI, ECHO, sandbox } from './sandbox.ts';

vi.mock('../../cells/ci/orchestrator/orchestrate.ts', async (original) => ({
  ...(await original()),
  orchestrate: () => Promise.reject(new Error('the table is on fire')),
}));

test('when the orchestrator keeps throwing, run says so, stops and cleans up', async () => {
  const box = sandbox({ [CI]: ECHO });
  vi.stubEnv('XDG_CACHE_HOME', box.home).stubEnv('TMPDIR', box.tmp);
  onTestFinished(() => void vi.unstubAllEnvs());
  using _ = vi.spyOn(process.stdout, 'write').mockReturnValue(true);

  await expect(run({ directory: box.repo, event: 'push', priority: 0, local: true })).rejects.toMatchObject({
    message: expect.stringContaining('orchestrator keeps failing: the table is on fire'),
    retryable: true,
  });
  expect(readdirSync(box.tmp)).toEqual([]);
});

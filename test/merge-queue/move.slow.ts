import { once } from 'node:events';
import { expect, test } from 'vitest';
import { protect } from '../../protocol/git/protection-routes.ts';
import { workflow } from '../cells/fixtures.ts';
import { SETTINGS, startGitDeployment } from '../git-moves/fixtures.ts';
import { filesOf } from '../github/fixtures.ts';
import { insist } from '../router/fixtures.ts';
import { eventually, queueOf } from './fixtures.ts';

test("a busy queue survives its tenant's move, and each entry lands once, as tested", {
  timeout: 600_000,
}, async ({ onTestFinished }) => {
  const settings = { ...SETTINGS, followUpMs: 10_000, search: { enabled: false } };
  const waggle = await startGitDeployment({ a: { git: true, settings }, b: { settings } });
  onTestFinished(waggle.stop);
  const owner = await waggle.addOwner('busy');
  const ci = workflow({ test: {} }, { on: 'merge_group' });
  const app = await owner.addRepository('app', filesOf({ ci }));
  await insist(() =>
    owner.client.call(protect, { owner: 'busy', repo: 'app', pattern: 'refs/heads/main', queue: true }),
  );
  const queue = queueOf(
    { url: `${waggle.cell('a').git.url}/api/v3/repos/busy/app`, tree: app.tree },
    owner.token,
  );

  // The first entry's run ends as the repository is handed over. The others' would never end in the old cell.
  const [handingOver, oldGroups] = [Promise.withResolvers(), Promise.withResolvers()];
  const tested = new Set<string>();
  waggle.addRunners(
    await waggle.addPool('busy-own', { tenant: 'busy' }),
    3,
    async ({ assignment, cancel, kill }) => {
      const { sha, ref } = await insist(() => owner.view(assignment.job.split('-')[0]));
      const place = (await oldGroups.promise).findIndex(({ branch }) => ref.endsWith(branch));
      if (place > 0) {
        await Promise.race([cancel, kill].map((signal) => signal.aborted || once(signal, 'abort')));
        return { outcome: { conclusion: 'cancelled' } };
      }
      if (place === 0) await handingOver.promise;
      tested.add(sha);
      return { outcome: { conclusion: 'success' } };
    },
  );
  onTestFinished(() => void [handingOver, oldGroups].map(({ resolve }) => resolve([])));
  for (const name of ['one', 'two', 'three'])
    await queue.enqueue(await queue.propose(name, { [name]: name }), { method: 'squash' });
  oldGroups.resolve(await queue.groups(3));

  const pause = waggle.hold('busy', 'pause');
  const moved = waggle.switchTo('busy', 'b');
  await pause.reached();
  handingOver.resolve();
  pause.release();
  await moved;

  const { ended } = await queue.drained();
  expect(ended.map(({ number, reason }) => `#${number} ${reason}`)).toEqual([
    '#3 merged',
    '#2 merged',
    '#1 merged',
  ]);
  await waggle.moveEnded('busy');
  expect(tested).toContain(await queue.tip());
  await app.tree.git('fetch', 'origin');
  expect(await app.tree.git('log', '--format=%s', `${app.sha}..origin/main`)).toBe(
    'Add three (#3)\nAdd two (#2)\nAdd one (#1)',
  );
  await eventually(
    () => queue.api('GET', '/pulls'),
    ({ length }) => length === 0,
  );
  await eventually(queue.branches, (listed) => listed === '');
});

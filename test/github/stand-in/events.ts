/** What follows from a push: its webhooks, and the pull requests that it moves. */
import { commitOf, commitsOf, git, tryGit } from './git.ts';
import { iso, pullShape } from './shapes.ts';
import { announce } from './webhooks.ts';
import type { Pull, Repository, World } from './world.ts';

const NO_COMMIT = '0'.repeat(40);

type Refs = Map<string, string>;

export async function pushed(world: World, repository: Repository, user: string, old: Refs, now: Refs) {
  for (const ref of new Set([...old.keys(), ...now.keys()])) {
    const [before = NO_COMMIT, after = NO_COMMIT] = [old.get(ref), now.get(ref)];
    if (before === after) continue;
    const [created, deleted] = [before === NO_COMMIT, after === NO_COMMIT];
    const person = { name: user, email: `${user}@example.com`, username: user };
    const shape = ({ sha, tree, message }) => ({
      id: sha,
      tree_id: tree,
      message,
      distinct: true,
      timestamp: iso(world.now()),
      url: `${world.url}/${repository.name}/commit/${sha}`,
      author: person,
      committer: person,
    });
    const commits = deleted
      ? []
      : await commitsOf(repository, after, '--not', ...(created ? old.values() : [before]));
    const lost = created || deleted ? [] : await commitsOf(repository, '-1', before, '--not', after);
    await announce(world, repository, user, 'push', {
      ref,
      before,
      after,
      created,
      deleted,
      forced: lost.length > 0,
      base_ref: null,
      compare: `${world.url}/${repository.name}/compare/${before}...${after}`,
      commits: commits.reverse().map(shape),
      head_commit: deleted ? null : shape(await commitOf(repository, after)),
      pusher: person,
    });

    for (const base of deleted ? [] : world.repositories.values()) {
      for (const pull of base.pulls) {
        const { repository: from, branch } = pull.head;
        if (pull.state !== 'open' || from !== repository || ref !== `refs/heads/${branch}`) continue;
        await pullChanged(world, base, pull, user, { action: 'synchronize', before, after });
      }
    }
  }
}

/** As on GitHub, the webhook is made before the merge: it names the merge commit before, or none. */
export async function pullChanged(world: World, base: Repository, pull: Pull, user: string, about: object) {
  const { head, number } = pull;
  await git(
    base.dir,
    'fetch',
    '-q',
    head.repository.dir,
    `+refs/heads/${head.branch}:refs/pull/${number}/head`,
  );
  head.sha = await git(base.dir, 'rev-parse', `refs/pull/${number}/head`);
  pull.base.sha = await git(base.dir, 'rev-parse', `refs/heads/${pull.base.branch}`);
  pull.updatedAt = world.now();
  const pull_request = pullShape(world, base, { ...pull, mergeable: null });

  const tree = await tryGit(base.dir, 'merge-tree', '--write-tree', pull.base.sha, head.sha);
  if (tree) {
    const message = `Merge ${head.sha} into ${pull.base.sha}`;
    pull.mergeCommit = await git(
      base.dir,
      'commit-tree',
      tree,
      '-p',
      pull.base.sha,
      '-p',
      head.sha,
      '-m',
      message,
    );
    await git(base.dir, 'update-ref', `refs/pull/${number}/merge`, pull.mergeCommit);
  }
  pull.mergeable = tree !== undefined;
  await announce(world, base, user, 'pull_request', { ...about, number, pull_request });
}

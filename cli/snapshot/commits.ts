import { type Git, orNothing } from '../repository/git.ts';

export interface Commit {
  sha: string;
  message: string;
}

interface NewCommit {
  tree: string;
  parents: string[];
  message: string;
  actor: string;
}

/** Nothing if the repository has no such commit. */
export async function readCommit(
  git: Git,
  revision: string,
): Promise<(Commit & { tree: string }) | undefined> {
  const format = ['--no-show-signature', '--format=%H %T %B'];
  const shown = await orNothing(
    git(['log', '-1', ...format, '--end-of-options', `${revision}^{commit}`, '--']),
  );
  const [, sha, tree, message = ''] = shown?.match(/^(\w+) (\w+) (.*)/s) ?? [];
  return sha && tree ? { sha, tree, message: message.trim() } : undefined;
}

export async function writeCommit(git: Git, { tree, parents, message, actor }: NewCommit): Promise<Commit> {
  const email = `${actor}@waggle.invalid`;
  const env = {
    GIT_AUTHOR_NAME: 'Waggle',
    GIT_AUTHOR_EMAIL: email,
    GIT_COMMITTER_NAME: 'Waggle',
    GIT_COMMITTER_EMAIL: email,
  };
  const lineage = parents.flatMap((parent) => ['-p', parent]);
  return {
    sha: await git(['commit-tree', '--no-gpg-sign', '-m', message, ...lineage, tree], { env }),
    message,
  };
}

/** The commits that the ids lead to, as far as the repository has them. */
export async function commitsAt(git: Git, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const input = ids.map((id) => `${id}^{commit}\n`).join('');
  const env = { GIT_NO_LAZY_FETCH: '1' };
  return (await git(['cat-file', '--batch-check=%(objectname)'], { input, env })).match(/^\w+$/gm) ?? [];
}

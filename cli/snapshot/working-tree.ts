/** The working tree as a commit. New objects and the index go to a temporary folder, never into `.git`. */
import { cp, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Git, gitIn } from '../git.ts';
import type { Repository } from '../repository.ts';
import { type Commit, readCommit, writeCommit } from './commits.ts';
import { unstageSecretFiles } from './secret-files.ts';

export interface WorkingCommit extends Commit, AsyncDisposable {
  /** Sees the repository and this commit, and writes new objects to `scratch`. */
  git: Git;
  scratch: string;
  /** The repository's list of commits whose parents it lacks. A complete one has no such file. */
  shallowFile: string;
  /** The paths of secret files that the commit would otherwise have. */
  leftOut: string[];
}

/** HEAD itself if nothing has changed, and otherwise a commit on top of it. Ignored files stay out. */
export async function commitWorkingTree(
  repository: Repository,
  secretFiles: string[] = [],
): Promise<WorkingCommit> {
  await using cleanup = new AsyncDisposableStack();
  const scratch = await mkdtemp(join(tmpdir(), 'waggle-snapshot-'));
  cleanup.defer(() => rm(scratch, { recursive: true, force: true }));

  const wanted = ['objects', 'index', 'shallow'].flatMap((name) => ['--git-path', name]);
  const paths = await repository.git(['rev-parse', ...wanted]);
  const [objects = '', index = '', shallowFile = ''] = paths
    .split('\n')
    .map((path) => resolve(repository.top, path));
  await mkdir(join(scratch, 'objects/info'), { recursive: true });
  await writeFile(join(scratch, 'objects/info/alternates'), `${objects}\n`);
  // The user's index knows which files are unchanged, and which ignored ones are tracked all the same.
  // Git judges the first by the index's own time. A new repository has none.
  await cp(index, join(scratch, 'index'), { preserveTimestamps: true }).catch(unlessMissing);

  const git = gitIn(repository.top, {
    GIT_OBJECT_DIRECTORY: join(scratch, 'objects'),
    GIT_INDEX_FILE: join(scratch, 'index'),
  });
  await git(['-c', `lfs.storage=${join(scratch, 'lfs')}`, 'add', '--all']);
  const leftOut = await unstageSecretFiles(git, repository.top, secretFiles);
  const { sha, message } = await commitIndex(git, repository);

  const kept = cleanup.move();
  return {
    sha,
    message,
    git,
    scratch,
    shallowFile,
    leftOut,
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}

async function commitIndex(git: Git, { head, actor }: Repository): Promise<Commit> {
  const [tree, last] = await Promise.all([git(['write-tree']), head ? readCommit(git, head) : undefined]);
  if (last?.tree === tree) return last;
  return writeCommit(git, { tree, parents: head ? [head] : [], message: 'Uncommitted changes', actor });
}

export function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

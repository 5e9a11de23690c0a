/** The working tree as a commit. New objects and the index go to a temporary folder, never into `.git`. */
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Git, gitIn, orNothing } from './git.ts';
import { type Repository, shortRef } from './repository.ts';
import type { SnapshotScope } from './snapshot-scope.ts';

export interface Pack {
  file: string;
  shallow: string[];
  refs: Record<string, string>;
}

interface Change {
  /** The commit that the event moves on from. Nothing for a first commit. */
  base: string | undefined;
  files: string[];
}

export interface WorkingCommit extends AsyncDisposable {
  sha: string;
  message: string;
  /** What differs from the merge base with the first of `revisions` that is behind, or else from the parent. */
  changeSince(revisions: string[]): Promise<Change>;
  pack(scope: SnapshotScope): Promise<Pack>;
}

const MESSAGE = 'Uncommitted changes';

/** HEAD itself if nothing has changed, and otherwise a commit on top of it. Ignored files stay out. */
export async function commitWorkingTree(repository: Repository): Promise<WorkingCommit> {
  await using cleanup = new AsyncDisposableStack();
  const scratch = await mkdtemp(join(tmpdir(), 'waggle-snapshot-'));
  cleanup.defer(() => rm(scratch, { recursive: true, force: true }));

  const paths = await repository.git([
    'rev-parse',
    '--git-path',
    'objects',
    '--git-path',
    'index',
    '--git-path',
    'shallow',
  ]);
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
  const { sha, message } = await commitIndex(git, repository);

  const kept = cleanup.move();
  return {
    sha,
    message,
    changeSince: (revisions) => changeSince(git, sha, revisions),
    async pack(scope) {
      const refs = await chooseRefs(git, sha, scope);
      const ids = [...scope.names].filter((name) => name.length === sha.length && /^[0-9a-f]+$/.test(name));
      const others = await commitsAt(git, [...Object.values(refs), ...ids]);
      const tips = [...new Set([sha, ...others])];
      const boundary = async () =>
        (await readFile(shallowFile, 'utf8').catch(unlessMissing))?.match(/\w+/g) ?? [];
      const shallow = scope.history ? await boundary() : tips;
      const input = [
        ...shallow.map((commit) => `--shallow ${commit}`),
        ...tips,
        ...Object.values(refs),
        '',
      ].join('\n');
      const base = join(scratch, 'snapshot');
      const id = await git(
        ['-c', 'pack.packSizeLimit=0', 'pack-objects', '--revs', '--delta-base-offset', '--quiet', base],
        { input },
      );
      return { file: `${base}-${id}.pack`, shallow, refs };
    },
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}

async function commitIndex(git: Git, { head, actor }: Repository): Promise<{ sha: string; message: string }> {
  const [tree, last] = await Promise.all([
    git(['write-tree']),
    head && git(['log', '-1', '--no-show-signature', '--format=%T%B', head]),
  ]);
  if (head && last?.startsWith(tree)) return { sha: head, message: last.slice(tree.length).trim() };

  const email = `${actor}@waggle.invalid`;
  const sha = await git(
    ['commit-tree', '--no-gpg-sign', '-m', MESSAGE, ...(head ? ['-p', head] : []), tree],
    {
      env: {
        GIT_AUTHOR_NAME: 'Waggle',
        GIT_AUTHOR_EMAIL: email,
        GIT_COMMITTER_NAME: 'Waggle',
        GIT_COMMITTER_EMAIL: email,
      },
    },
  );
  return { sha, message: MESSAGE };
}

async function changeSince(git: Git, sha: string, revisions: string[]): Promise<Change> {
  const candidates = await Promise.all([
    ...revisions.map((revision) => orNothing(git(['merge-base', '--end-of-options', revision, sha]))),
    orNothing(git(['rev-parse', '--verify', `${sha}^`])),
  ]);
  const base = candidates.find((commit) => commit !== undefined && commit !== sha);
  const listed = await git(
    base ? ['diff-tree', '-r', '-z', '--name-only', base, sha] : ['ls-tree', '-r', '-z', '--name-only', sha],
  );
  return { base, files: listed.split('\0').filter(Boolean) };
}

/** By the names that they have on a server. Of a branch and its copy on `origin`, the newer one counts. */
async function listRefs(git: Git, ...filters: string[]): Promise<[ref: string, id: string][]> {
  const listed = await git([
    'for-each-ref',
    '--sort=committerdate',
    '--format=%(refname) %(objectname)',
    ...filters,
  ]);
  return Array.from(listed.matchAll(/^(\S+) (\w+)$/gm), ([, ref = '', id = '']) => [
    ref.replace('refs/remotes/origin/', 'refs/heads/'),
    id,
  ]);
}

async function chooseRefs(git: Git, sha: string, { history, names }: SnapshotScope): Promise<Pack['refs']> {
  const all = names.size > 0 ? await listRefs(git, 'refs/heads', 'refs/remotes/origin', 'refs/tags') : [];
  const named = all.filter(([ref]) => names.has(shortRef(ref)) && ref !== 'refs/heads/HEAD');
  return Object.fromEntries([
    ...named,
    ...(history ? await listRefs(git, `--merged=${sha}`, 'refs/tags') : []),
  ]);
}

/** The commits that the ids lead to, as far as the repository has them. */
async function commitsAt(git: Git, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const input = ids.map((id) => `${id}^{commit}\n`).join('');
  const env = { GIT_NO_LAZY_FETCH: '1' };
  return (await git(['cat-file', '--batch-check=%(objectname)'], { input, env })).match(/^\w+$/gm) ?? [];
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

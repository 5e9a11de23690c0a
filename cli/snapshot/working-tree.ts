/** The working tree as a commit. New objects and the index go to a temporary folder, never into `.git`. */
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { appendFile, cp, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, posix, resolve } from 'node:path';
import pMap from 'p-map';
import { type Git, gitIn, orNothing } from '../repository/git.ts';
import type { Repository } from '../repository/repository.ts';
import { type Commit, readCommit, writeCommit } from './commits.ts';
import { unstageSecretFiles } from './secret-files.ts';

/** The user's repository or one of its submodules, with its working tree as a commit. */
export interface Clone extends Commit {
  /** Sees this clone's refs and every clone's objects, and writes new objects to the temporary folder. */
  git: Git;
  /** Its `.git`, or the one that it shares with other work trees. */
  commonDir: string;
  /** By path, those that are checked out. None unless a workflow asks for submodules. */
  submodules: Map<string, Clone>;
  /** The paths of secret files that the commit would otherwise have. */
  leftOut: string[];
}

export interface WorkingCommit extends Clone, AsyncDisposable {
  scratch: string;
  secretFiles: string[];
}

interface Settings {
  scratch: string;
  actor: string;
  secretFiles: string[];
}

/** HEAD itself if nothing has changed, and otherwise a commit on top of it. Ignored files stay out. */
export async function commitWorkingTree(
  { top, actor }: Repository,
  secretFiles: string[] = [],
): Promise<WorkingCommit> {
  await using cleanup = new AsyncDisposableStack();
  const scratch = await mkdtemp(join(tmpdir(), 'waggle-snapshot-'));
  cleanup.defer(() => rm(scratch, { recursive: true, force: true }));
  await mkdir(join(scratch, 'objects/info'), { recursive: true });
  const clone = await commitClone(top, { scratch, actor, secretFiles }, asksForSubmodules);

  const kept = cleanup.move();
  return { ...clone, scratch, secretFiles, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}

async function commitClone(
  top: string,
  settings: Settings,
  withSubmodules: (git: Git) => Promise<boolean>,
): Promise<Clone> {
  const { scratch, actor, secretFiles } = settings;
  const { git, commonDir } = await openClone(top, scratch);
  await git(['-c', `lfs.storage=${join(scratch, 'lfs')}`, 'add', '--all']);
  const leftOut = await unstageSecretFiles(git, top, secretFiles);

  const descend = existsSync(join(top, '.gitmodules')) && (await withSubmodules(git));
  const submodules = descend ? await commitSubmodules(git, top, settings) : new Map<string, Clone>();
  for (const [path, inner] of submodules)
    leftOut.push(...inner.leftOut.map((file) => posix.join(path, file)));

  const [tree, head] = await Promise.all([git(['write-tree']), readCommit(git, 'HEAD')]);
  const parents = head ? [head.sha] : [];
  const { sha, message } =
    head?.tree === tree
      ? head
      : await writeCommit(git, { tree, parents, message: 'Uncommitted changes', actor });
  return { sha, message, git, commonDir, submodules, leftOut };
}

async function openClone(top: string, scratch: string): Promise<Pick<Clone, 'git' | 'commonDir'>> {
  const paths = await gitIn(top)([
    'rev-parse',
    '--git-common-dir',
    '--git-path',
    'objects',
    '--git-path',
    'index',
  ]);
  const [commonDir = '', objects = '', index = ''] = paths.split('\n').map((path) => resolve(top, path));
  await appendFile(join(scratch, 'objects/info/alternates'), `${objects}\n`);
  // The user's index knows which files are unchanged, and which ignored ones are tracked all the same.
  // Git judges the first by the index's own time. A new repository has none.
  const copy = join(scratch, `index-${randomUUID()}`);
  await cp(index, copy, { preserveTimestamps: true }).catch(unlessMissing);
  return {
    git: gitIn(top, { GIT_OBJECT_DIRECTORY: join(scratch, 'objects'), GIT_INDEX_FILE: copy }),
    commonDir,
  };
}

/**
 * Whether any workflow or action has the input. If none does, the commit points at the submodules' own HEADs,
 * which a step's `git submodule update` has a chance to fetch.
 */
async function asksForSubmodules(git: Git): Promise<boolean> {
  const search = ['grep', '--cached', '--no-recurse-submodules', '-l', '-i', '-E', `submodules['"]? *:`];
  return (await orNothing(git([...search, '--', '*.yml', '*.yaml']))) !== undefined;
}

/** Commits the working tree of each submodule, and points the index at those commits. */
async function commitSubmodules(git: Git, top: string, settings: Settings): Promise<Map<string, Clone>> {
  const staged = await git(['ls-files', '--stage', '-z']);
  const paths = Array.from(staged.matchAll(/(?<=^|\0)160000 \w+ 0\t([^\0]+)/g), ([, path = '']) => path);
  const declared = await git(['config', '--file=.gitmodules', '--list', '-z']);
  const clones = await pMap(
    // A repository that merely lies in the working tree is no submodule, and its content is not ours to send.
    paths.filter((path) => declared.includes(`.path\n${path}\0`) && existsSync(join(top, path, '.git'))),
    async (path) => [path, await commitClone(join(top, path), settings, async () => true)] as const,
    { concurrency: 4 },
  );
  const input = clones.map(([path, { sha }]) => `160000 ${sha}\t${path}\0`).join('');
  await git(['update-index', '-z', '--index-info'], { input });
  return new Map(clones);
}

export function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

/** Copies a repository from another host. It passes through this machine, so the user's own credentials open the source. */
import { existsSync } from 'node:fs';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { RepositoryObject } from '../../protocol/git/repository-routes.ts';
import { BadInput } from '../core/bad-input.ts';
import { type Git, gitIn, orNothing } from './git.ts';
import { showGit } from './show-git.ts';

/** A host's own refs, such as `refs/pull/`, stay behind. */
const NAMESPACES = ['refs/heads/', 'refs/tags/', 'refs/notes/'];

/** Half of what a cell takes in one push, since a pack on the wire can be larger than its objects on disk. */
const STEP_BYTES = 2 ** 30;

export interface Source extends AsyncDisposable {
  folder: string;
  /** Absent if the source is empty, or its HEAD names no branch. */
  defaultBranch: string | undefined;
  usesLfs: boolean;
}

/** The last part of a URL or a path, which is what `git clone` would call it. */
export function nameIn(url: string): string {
  const path = existsSync(url) ? resolve(url) : url;
  return (
    path
      .replace(/\/*(\.git)?\/*$/, '')
      .split(/[/:]/)
      .at(-1) ?? ''
  );
}

export async function fetchSource(url: string, signal: AbortSignal): Promise<Source> {
  await using cleanup = new AsyncDisposableStack();
  const { path } = cleanup.use(await mkdtempDisposable(join(tmpdir(), 'waggle-import-')));
  const folder = join(path, 'source.git');
  await showGit(['clone', '--bare', '--origin=origin', '--', url, folder], { cwd: '.', signal });
  const git = gitIn(folder);
  if ((await git(['rev-parse', '--is-shallow-repository'])) === 'true') {
    throw new BadInput(
      'the source is a shallow clone. Import from a complete one, or run "git fetch --unshallow" in it',
    );
  }
  await showGit(['fetch', '--quiet', 'origin', 'refs/notes/*:refs/notes/*'], { cwd: folder, signal });

  const usesLfs = Boolean(
    await git(['log', '--all', '-1', '--format=%H', '-Sfilter=lfs', '--', '*.gitattributes']),
  );
  if (usesLfs) {
    if (!(await orNothing(git(['lfs', 'version'])))) {
      throw new BadInput(
        'the source keeps files in Git LFS. Install git-lfs, so that they can be imported too',
      );
    }
    await showGit(['lfs', 'fetch', '--all', 'origin'], { cwd: folder, signal });
  }
  const hasHead = await orNothing(git(['rev-parse', '--verify', '--quiet', 'HEAD']));
  const head = hasHead && (await orNothing(git(['symbolic-ref', 'HEAD'])));
  const held = cleanup.move();
  return {
    folder,
    usesLfs,
    defaultBranch: head?.replace('refs/heads/', ''),
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}

/** It forces nothing and starts no run. Repeated, it sends only what is missing. Returns the number of refs. */
export async function pushSource(
  { folder, defaultBranch, usesLfs }: Source,
  { clone_url }: Pick<RepositoryObject, 'clone_url'>,
  { token, signal, stepBytes = STEP_BYTES }: { token: string; signal: AbortSignal; stepBytes?: number },
): Promise<number> {
  const git = gitIn(folder);
  const refs = await git(['for-each-ref', '--format=%(refname)', ...NAMESPACES]);
  if (!refs) return 0;

  await git(['remote', 'add', 'waggle', clone_url]);
  // The source's own .lfsconfig could name another server for the objects.
  const settings = [
    `lfs.url=${clone_url}/info/lfs`,
    `lfs.pushurl=${clone_url}/info/lfs`,
    'lfs.locksverify=false',
  ];
  const send = (args: string[]) =>
    showGit([...settings.flatMap((setting) => ['-c', setting]), ...args], {
      cwd: folder,
      signal,
      login: { token, url: clone_url },
    });
  const push = (refspecs: string[]) => send(['push', '--no-verify', '-o', 'ci.skip', 'waggle', ...refspecs]);

  if (usesLfs) await send(['lfs', 'push', '--all', 'waggle']);
  const steps = defaultBranch ? await stepsOf(git, stepBytes) : [];
  for (const commit of steps) await push([`+${commit}:${PARTIAL}`]);
  await push([
    ...NAMESPACES.map((space) => `${space}*:${space}*`),
    ...(steps.length > 0 ? [`:${PARTIAL}`] : []),
  ]);
  return refs.split('\n').length;
}

/** Holds what has arrived of a large history. It is no branch, so nobody checks it out. */
const PARTIAL = 'refs/import/partial';

/** Commits along the default branch, oldest first, that each add at most `stepBytes`. None for a small repository. */
async function stepsOf(git: Git, stepBytes: number): Promise<string[]> {
  const bytesOf = async (revisions: string[]) =>
    Number(await git(['rev-list', '--objects', '--disk-usage', ...revisions]));
  const steps: string[] = [];
  const beyondSteps = () => steps.slice(-1).map((commit) => `^${commit}`);
  if ((await bytesOf(['--all'])) <= stepBytes) return steps;

  let later = (await git(['rev-list', '--first-parent', '--reverse', 'HEAD'])).split('\n');
  while (later.length > 0) {
    let count = later.length;
    while (count > 1 && (await bytesOf([...later.slice(count - 1, count), ...beyondSteps()])) > stepBytes)
      count = Math.ceil(count / 2);
    steps.push(...later.slice(count - 1, count));
    later = later.slice(count);
  }
  return steps;
}

import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { LFS_REF } from '../../protocol/ci/snapshot-refs.ts';
import type { Strings } from '../../protocol/core/names.ts';
import { payloadText } from '../../workflow/plan/github-context.ts';
import type { SnapshotPack } from '../core/execution.ts';
import { exportCommit, type Git, type GitOptions, initBareRepository, isCommitId } from './git.ts';

/** The repository that a run is for. */
export interface OwnRepository {
  repository: string;
  serverUrl: string;
  ref: string;
  commit: string;
  token: string;
}

/** A run's snapshot as a bare repository. */
export interface Snapshot {
  directory: string;
  url: string;
  refs: Strings;
  /** Commits whose parents it lacks. */
  shallow: Set<string>;
  /** A folder of Git LFS objects, each named by its id. */
  lfsObjects?: string;
}

/** With `ref` at `commit`. */
export async function unpackSnapshot(
  directory: string,
  { shallow, refs, bytes }: SnapshotPack,
  { ref, commit, payload }: { ref: string; commit: string; payload: unknown },
  options: GitOptions,
): Promise<Snapshot> {
  await rm(directory, { recursive: true, force: true });
  const git = await initBareRepository(directory, commit, options);
  if (shallow.length > 0) await writeFile(join(directory, 'shallow'), `${shallow.join('\n')}\n`);
  await git(['index-pack', '--stdin'], { input: bytes });
  // The id of an annotated tag is not its commit's.
  const own = (ref.startsWith('refs/tags/') && refs[ref]) || commit;
  const updates = Object.entries({ ...refs, [ref]: own }).map(([name, id]) => `update ${name}\0${id}\0\0`);
  await git(['update-ref', '--stdin', '-z'], { input: updates });
  await namePullRequest(git, payload, ref);
  // Only a snapshot with its whole history stands for `origin`, which steps ask for its default branch.
  const defaultBranch = shallow.length === 0 && payloadText(payload, 'repository', 'default_branch');
  if (defaultBranch) await git(['symbolic-ref', 'HEAD', `refs/heads/${defaultBranch}`]).catch(() => {});

  const lfsObjects = LFS_REF in refs ? join(directory, 'lfs-objects') : undefined;
  if (lfsObjects) await exportCommit(git, LFS_REF, lfsObjects);
  return { directory, url: pathToFileURL(directory).href, refs, shallow: new Set(shallow), lfsObjects };
}

/**
 * Workflows check out a pull request's branches by name, and compare with them. The payload's commits
 * stand for those branches, wherever the pack has them.
 */
async function namePullRequest(git: Git, payload: unknown, ownRef: string): Promise<void> {
  const fact = (...path: string[]): string => payloadText(payload, 'pull_request', ...path) ?? '';
  const names = [
    [`refs/heads/${fact('base', 'ref')}`, fact('base', 'sha')],
    [`refs/heads/${fact('head', 'ref')}`, fact('head', 'sha')],
    [`refs/pull/${fact('number')}/head`, fact('head', 'sha')],
    [`refs/pull/${fact('number')}/merge`, fact('merge_commit_sha')],
  ] as const;
  for (const [name, commit] of names) {
    if (name !== ownRef && isCommitId(commit)) await git(['update-ref', name, commit]).catch(() => {});
  }
}

import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { payloadText } from '../../workflow/github-context.ts';
import type { SnapshotPack } from '../execution.ts';
import { type Git, type GitOptions, initRepository, isCommitId } from './git.ts';

/** Makes a bare repository of a snapshot, with `ref` at `commit`. */
export async function unpackSnapshot(
  directory: string,
  { shallow, refs, bytes }: SnapshotPack,
  { ref, commit, payload }: { ref: string; commit: string; payload: unknown },
  options: GitOptions,
): Promise<void> {
  await rm(directory, { recursive: true, force: true });
  const git = await initRepository(directory, { commit, bare: true }, options);
  if (shallow.length > 0) await writeFile(join(directory, 'shallow'), `${shallow.join('\n')}\n`);
  await git(['index-pack', '--stdin'], { input: bytes });
  // The id of an annotated tag is not its commit's.
  const own = (ref.startsWith('refs/tags/') && refs[ref]) || commit;
  const updates = Object.entries({ ...refs, [ref]: own }).map(([name, id]) => `update ${name}\0${id}\0\0`);
  await git(['update-ref', '--stdin', '-z'], { input: updates });
  await namePullRequest(git, payload, ref);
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
  ] as const;
  for (const [name, commit] of names) {
    if (name !== ownRef && isCommitId(commit)) await git(['update-ref', name, commit]).catch(() => {});
  }
}

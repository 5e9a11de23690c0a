/** Finds a merged pull request by its commit or its author, however many others have been closed. */
import * as z from 'zod';
import type { Pusher } from '../../../protocol/git/refs.ts';
import type { Cell } from '../../platform/cell.ts';
import { decode, type Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { partitionOf, type RepositoryKey } from '../../repositories/hosted/keys.ts';
import { changeGitItem } from '../../tenancy/git-writes.ts';
import type { Pull } from './pull.ts';

const MergedPull = z.object({ number: z.int(), commit: z.string() });
type MergedPull = z.infer<typeof MergedPull>;

export const MERGED_PULL = {
  name: 'merged-pull',
  owner: 'tenant',
  move: { pass: 'git-items', as: 'custom' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: MergedPull,
} satisfies Kind<MergedPull>;

function commitKey(repository: RepositoryKey, commit: string): Key {
  return { pk: partitionOf(MERGED_PULL, repository), sk: `commit#${commit}` };
}

function authorKey(repository: RepositoryKey, { kind, id }: Pusher): Key {
  return { pk: partitionOf(MERGED_PULL, repository), sk: `author#${kind}#${id}` };
}

/** Does nothing for one that is not merged. Safe to repeat: a commit and an author each keep their first. */
export async function indexMerged(
  cell: Cell,
  repository: RepositoryKey,
  { number, author, merged }: Pick<Pull, 'number' | 'author' | 'merged'>,
): Promise<void> {
  if (!merged) return;
  const { commit } = merged;
  const index = (key: Key) => changeGitItem(cell, MERGED_PULL, key, (stored) => stored ?? { number, commit });
  await Promise.all([index(commitKey(repository, commit)), index(authorKey(repository, author))]);
}

/** The numbers of the pull requests that landed as these commits, in the commits' order. */
export async function mergedAs(cell: Cell, repository: RepositoryKey, commits: string[]): Promise<number[]> {
  const items = await cell.table.raw.getMany(commits.map((commit) => commitKey(repository, commit)));
  const found = items.map((item) => decode(MERGED_PULL, item).value);
  const numbers = new Map(found.map(({ commit, number }) => [commit, number]));
  return commits.flatMap((commit) => numbers.get(commit) ?? []);
}

export async function hasContributed(
  cell: Cell,
  repository: RepositoryKey,
  author: Pusher,
): Promise<boolean> {
  return (await cell.table.get(MERGED_PULL, authorKey(repository, author))) !== undefined;
}

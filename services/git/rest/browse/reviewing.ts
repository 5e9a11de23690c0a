/** The diffs that the dashboard shows of a pull request. */
import { randomUUID } from 'node:crypto';
import { compact } from 'es-toolkit';
import { contains } from '../../../../cells/git/merge/ancestry.ts';
import { EMPTY_TREE, WAGGLE } from '../../../../protocol/git/refs.ts';
import { getDiff } from '../../../../protocol/pulls/browse.ts';
import { commitIdOf } from '../core/lookups.ts';
import type { RepositoryCall } from '../core/route.ts';
import { GitReader } from '../plumbing/reader.ts';
import { changesOf } from './changes.ts';
import { serve } from './serve.ts';

/** Some versions of git take a bare repository's attributes from its `HEAD`, where they would choose how files merge. */
const MERGE = ['-c', `attr.tree=${EMPTY_TREE}`, 'merge-tree', '--stdin', '--allow-unrelated-histories'];

/** `read` may make objects. They are dropped afterwards, since no ref is updated. */
async function withScratch<T>(
  { context: { store, signal }, repository }: RepositoryCall,
  read: (git: GitReader) => Promise<T>,
): Promise<T> {
  const { promise, resolve } = Promise.withResolvers<T>();
  await store.write(repository, { id: randomUUID(), pusher: WAGGLE, signal }, async (copy) => {
    resolve(await read(new GitReader(copy, repository.defaultBranch, signal)));
    return [];
  });
  return promise;
}

export const reviewRoutes = [
  serve(getDiff, async ({ base, head, since, path, previousPath }, call) => {
    const git = await call.open();
    // A head that shares no history with its base is compared with the empty tree.
    const isUnrelated = base === EMPTY_TREE;
    for (const commit of compact([!isUnrelated && base, head, since])) await commitIdOf(git, commit, 404);
    const only = path === undefined ? undefined : [path, previousPath ?? path];
    if (since === undefined || isUnrelated || (await contains(git, since, base)))
      return { ...(await changesOf(git, [since ?? base, head], { only })), conflicted: false };

    // The base has moved. What the earlier head would be on today's base differs from the head only by the author's changes.
    return withScratch(call, async (scratch) => {
      const [isClean, tree = ''] = (await scratch.read(MERGE, `${base} ${since}\n`)).toString().split('\0');
      return { ...(await changesOf(scratch, [tree, head], { only })), conflicted: isClean !== '1' };
    });
  }),
];

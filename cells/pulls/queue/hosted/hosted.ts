/** The queue of a hosted repository's branch, on an instance of the git service. */
import { ApiError } from '../../../../protocol/core/errors.ts';
import { WAGGLE } from '../../../../protocol/git/refs.ts';
import type { LocalCopy } from '../../../git/store.ts';
import { randomId } from '../../../platform/runtime/ids.ts';
import { hostedWithId, type RepositoryRecord } from '../../../repositories/hosted/catalog.ts';
import { noPull, readPull, readPulls } from '../../core/record.ts';
import type { MergeContext } from '../../merging/context.ts';
import { commitOfPull } from '../../merging/pull-commit.ts';
import type { Built, Entry } from '../decisions/queue.ts';
import type { QueueHost } from '../worker/host.ts';
import { queueStore } from '../worker/store.ts';
import { checksOfGroup, namedChecks, resultOf } from './checks.ts';
import { judgeEntry, removalFor } from './judge.ts';
import { deliverNotice } from './notices.ts';

export function hostedQueue(context: MergeContext, repository: RepositoryRecord, branch: string): QueueHost {
  const { cell, store, signal } = context;

  async function merge(copy: LocalCopy, { number, head, method, by }: Entry, onto: string): Promise<Built> {
    const pull = (await readPull(cell, repository, number)) ?? noPull(number);
    const queued = { ...pull, head: { ...pull.head, sha: head.sha } };
    const merged = await commitOfPull(context, copy, repository, queued, { onto, method, by });
    if ('commit' in merged) return { onto, commit: merged.commit };
    return {
      onto,
      obstacle: removalFor(merged.conflicts.length > 0 ? 'conflict' : 'unmergeable', merged.refusal),
    };
  }

  return {
    cell: cell.config.name,
    settings: cell.settings.git.mergeQueue,
    clock: cell.clock,
    random: cell.random,
    store: queueStore(cell, repository, branch),

    async snapshot({ entries }) {
      // Its rules may have changed since the work began.
      const latest = await hostedWithId(cell, repository.tenant, repository.id);
      if (!latest) throw new ApiError('not-found', 'the repository has been removed');
      const pulls = await readPulls(
        cell,
        repository,
        entries.map(({ number }) => number),
      );
      const byNumber = new Map(pulls.map((pull) => [pull.number, pull]));
      const copy = await store.open(latest);
      return {
        refs: copy.refs,
        checks: namedChecks(latest, branch),
        judge: (entry) => judgeEntry(cell, copy, latest, branch, entry, byNumber.get(entry.number)),
        resultOf: async (group) => resultOf(await checksOfGroup(cell, latest, branch, group)),
        [Symbol.asyncDispose]: () => copy[Symbol.asyncDispose](),
      };
    },

    async push(make) {
      const request = { id: randomId(cell.random, 26), pusher: WAGGLE, allowance: 'merge', signal } as const;
      const outcome = await store.write(repository, request, (copy) =>
        make((entry, onto) => merge(copy, entry, onto)),
      );
      return outcome.unpackError ?? outcome.results.find(({ refusal }) => refusal)?.refusal;
    },

    deliver: (notice, serial) => deliverNotice(context, repository, branch, notice, serial),
  };
}

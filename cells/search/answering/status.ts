/** How far the index is behind Git, for the repositories that the caller may read. */
import pMap from 'p-map';
import { sum } from '../../../protocol/core/numbers.ts';
import { fullNameOf } from '../../../protocol/git/repositories.ts';
import type { IndexStatus, RepositoryStatus } from '../../../protocol/search/index-status.ts';
import { readLastEntry } from '../../git/log/stored.ts';
import type { GitStore } from '../../git/store.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import type { Workspace } from '../core/workspace.ts';
import { compareBranches, isBehind, searchedBranches } from '../indexing/branches.ts';
import { type Head, Places } from '../places/places.ts';
import { indexOf, segmentsOf } from '../state/generations.ts';
import type { Jobs } from '../state/jobs.ts';
import { wakeIndexer } from '../state/store.ts';
import { type Rights, withIndex } from './readers.ts';

export function indexStatus(workspace: Workspace, store: GitStore, rights: Rights): Promise<IndexStatus> {
  const { cell, engine, tenant, signal } = workspace;
  return withIndex(workspace, rights, async (readable, state) => {
    if (state) indexOf(engine, tenant, state.live);
    else if (readable.length > 0) await wakeIndexer(cell, tenant);
    const places = new Places(workspace, state?.live.places ?? []);
    const heads = Map.groupBy(await places.heads(), ({ repository }) => repository);
    const repositories = await pMap(
      readable.toSorted((a, b) => a.name.localeCompare(b.name, 'en')),
      (each) => statusOf(workspace, store, each, heads.get(each.id) ?? [], state?.live.jobs ?? {}),
      { ...FAN_OUT, signal },
    );
    return {
      engine: engine.name,
      lagMs: Math.max(0, ...repositories.map(({ lagMs }) => lagMs)),
      rebuilding: state?.next !== undefined,
      bytes: state ? sum(segmentsOf(state.live), ({ bytes }) => bytes) : 0,
      repositories,
    };
  });
}

async function statusOf(
  { cell }: Workspace,
  store: GitStore,
  repository: RepositoryRecord,
  heads: Head[],
  jobs: Jobs,
): Promise<RepositoryStatus> {
  const searched = searchedBranches(repository);
  const states = compareBranches(repository, (await store.readRefs(repository)).refs, heads).filter(
    ({ branch }) => searched.includes(branch),
  );
  const branches = states.map(({ branch, commit, head }) => ({
    branch,
    commit,
    indexed: head?.sha,
    files: head?.files ?? 0,
  }));
  const name = fullNameOf(repository);
  if (!states.some(isBehind)) return { repository: name, state: 'current', lagMs: 0, branches };

  const job = jobs[repository.id] ?? jobs.create;
  // Without a job, its message is still in the queue.
  const since =
    job?.since ?? Math.max((await readLastEntry(cell, repository))?.at ?? 0, repository.updatedAt);
  const lagMs = Math.max(1, Math.round(cell.clock.now() - since));
  const error = job?.error ?? jobs.create?.error;
  return { repository: name, state: error ? 'failing' : 'behind', lagMs, error, branches };
}

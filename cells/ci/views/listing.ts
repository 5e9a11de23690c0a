/** A tenant's runs, newest first. The index nominates by each run's facets, and the run itself decides. */
import type { RunFilter, RunSummary } from '../../../protocol/ci/runs.ts';
import type { Member } from '../../identity/callers.ts';
import type { Cell } from '../../platform/cell.ts';
import { type OwnedEntry, ownedEntries } from '../../platform/owned.ts';
import { readRuns } from '../runs/store.ts';
import { Facets, summaryOf } from '../runs/summary.ts';

/** How many index entries a request reads at most, so that a filter that few runs pass still ends soon. */
const LOOKED_AT = 2000;

export async function listRuns(
  cell: Cell,
  member: Member,
  { limit, after, ...filter }: RunFilter & { limit: number; after?: string },
): Promise<{ runs: RunSummary[]; next?: string }> {
  const wanted = (run: Facets) =>
    passes(run, filter) && (member.repository === undefined || member.repository === run.repository);
  const filtered = member.repository !== undefined || Object.keys(filter).length > 0;
  const most = filtered ? LOOKED_AT : limit + 1;
  const entries = await ownedEntries(cell, member.tenant, {
    kind: 'run',
    backwards: true,
    after,
    limit: most,
  });
  const nominees = entries.filter((entry) => wanted(facetsOf(entry)));

  const page = nominees.slice(0, limit);
  const runs = await readRuns(
    cell,
    page.map(({ key }) => key),
  );
  const last = nominees.length > limit ? page.at(-1) : entries[most - 1];
  return { runs: runs.map(summaryOf).filter(wanted), next: last?.cursor };
}

export async function listRepositories(
  cell: Cell,
  tenant: string,
): Promise<{ name: string; branches: string[] }[]> {
  const entries = await ownedEntries(cell, tenant, { kind: 'run', backwards: true, limit: LOOKED_AT });
  const byRepository = Map.groupBy(entries.map(facetsOf), ({ repository }) => repository);
  return [...byRepository].map(([name, runs]) => ({
    name,
    branches: [...new Set(runs.flatMap(({ ref }) => /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? []))],
  }));
}

function facetsOf({ facets = '' }: OwnedEntry): Facets {
  return Facets.parse(JSON.parse(facets));
}

function passes(run: Facets, { repository, branch, state }: RunFilter): boolean {
  return (
    (repository === undefined || repository.toLowerCase() === run.repository.toLowerCase()) &&
    (branch === undefined || run.ref === `refs/heads/${branch}`) &&
    (state === undefined || state === run.state || state === run.conclusion)
  );
}

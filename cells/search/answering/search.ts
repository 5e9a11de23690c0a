/** One search, from its request to its reply. Rights narrow it before any file is read, and are read again at its end. */
import { compact } from 'es-toolkit';
import pMap from 'p-map';
import { fullNameOf } from '../../../protocol/git/repositories.ts';
import type { Match, SearchReply, SearchRequest } from '../../../protocol/search/search.ts';
import type { GitStore } from '../../git/store.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { hostedWithId, type RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import type { Workspace } from '../core/workspace.ts';
import { searchedBranches } from '../indexing/branches.ts';
import { type Head, Places } from '../places/places.ts';
import { languageOf } from '../query/files/languages.ts';
import { QueryError } from '../query/query.ts';
import { type Generation, indexOf, segmentsOf } from '../state/generations.ts';
import { isLate } from '../state/jobs.ts';
import { requestIndexing } from '../state/store.ts';
import type { MATCH_TASKS, Plan, Repository } from './matching.ts';
import { type Rights, withIndex } from './readers.ts';
import { Results } from './results.ts';
import { Scan } from './scan.ts';

export interface SearchOrder {
  request: SearchRequest;
  /** The caller's, when the request came. */
  rights: Rights;
  /** Reads them again. */
  currentRights(): Promise<Rights>;
  /** The search answers with what it has found by then. */
  deadline: AbortSignal;
}

interface Target {
  repository: RepositoryRecord;
  branch: string;
  head?: Head;
}

const placeOf = (repository: RepositoryRecord): Repository => ({
  repository: fullNameOf(repository),
  archived: repository.archived,
});

/** It throws a `QueryError` for a mistake in the query. */
export function search(workspace: Workspace, store: GitStore, order: SearchOrder): Promise<SearchReply> {
  const { cell, tenant } = workspace;
  let { rights } = order;
  return withIndex(
    workspace,
    (repositories) => rights(repositories),
    async (readable, state) => {
      const reply = await new Attempt(workspace, store, order, state?.live).answer(readable);
      const names = new Set(reply.matches.map(({ repository }) => repository));
      const shown = readable.filter((each) => names.has(fullNameOf(each)));
      const [current, records] = await Promise.all([
        order.currentRights(),
        pMap(shown, ({ id }) => hostedWithId(cell, tenant, id), FAN_OUT),
      ]);
      rights = current;
      const allowed = new Set((await rights(compact(records))).map(fullNameOf));
      // To leave out some matches would not do: the rest of the reply would still tell of them.
      return names.isSubsetOf(allowed) ? reply : undefined;
    },
  );
}

class Attempt {
  readonly #workspace: Workspace;
  readonly #store: GitStore;
  readonly #order: SearchOrder;
  readonly #live: Generation | undefined;
  readonly #results: Results;
  #targets: Target[] = [];

  constructor(workspace: Workspace, store: GitStore, order: SearchOrder, live: Generation | undefined) {
    this.#workspace = { ...workspace, signal: AbortSignal.any([workspace.signal, order.deadline]) };
    this.#store = store;
    this.#order = order;
    this.#live = live;
    this.#results = new Results(order.request.limit);
  }

  async answer(readable: RepositoryRecord[]): Promise<SearchReply> {
    const { count, signal } = this.#workspace;
    const { deadline } = this.#order;
    const cutBy = await this.#find(readable).catch((error: unknown) => {
      if (!deadline.aborted || signal.reason !== deadline.reason) throw error;
      count('SearchTimeouts');
      return 'time' as const;
    });
    return { matches: this.#matches(), complete: !cutBy, cutBy, repositories: this.#targets.length };
  }

  /** Returns why the results may lack something. */
  async #find(readable: RepositoryRecord[]): Promise<SearchReply['cutBy']> {
    const { threads, tenant, signal } = this.#workspace;
    const run = threads.for<typeof MATCH_TASKS>(tenant, signal);
    const plan = await run('planSearch', this.#order.request, readable.map(placeOf));
    if ('mistake' in plan) throw new QueryError(plan.mistake.message, plan.mistake.range);

    const places = new Places(this.#workspace, this.#live?.places ?? []);
    const heads = Map.groupBy(await places.heads(), ({ repository }) => repository);
    this.#targets = readable.flatMap((repository, n) => {
      const { branch = repository.defaultBranch } = plan;
      if (!plan.included[n] || !searchedBranches(repository).includes(branch)) return [];
      return { repository, branch, head: heads.get(repository.id)?.find((head) => head.branch === branch) };
    });
    const isCut = await this.#scan(plan, places);
    if (await this.#isIndexing()) return 'indexing';
    return this.#results.cutBy ?? (isCut ? 'size' : undefined);
  }

  async #scan(plan: Plan, places: Places): Promise<boolean> {
    const { engine, files, tenant, signal } = this.#workspace;
    const indexed = this.#targets.flatMap(({ repository, head }) => (head ? { repository, head } : []));
    if (!this.#live || indexed.length === 0) return false;
    const scan = new Scan(this.#workspace, {
      request: this.#order.request,
      plan,
      index: indexOf(engine, tenant, this.#live),
      places,
      heads: indexed.map(({ head }) => head),
      scope: new Map(indexed.map(({ repository, head }) => [head.listing, placeOf(repository)])),
      results: this.#results,
    });
    // Held throughout, since a merge may delete them from the bucket meanwhile.
    await files.use(tenant, segmentsOf(this.#live), signal, () => scan.run());
    return scan.isCut;
  }

  /** Whether a branch is missing from the index, or is behind for longer than a push takes. It asks for what is missing. */
  async #isIndexing(): Promise<boolean> {
    const { cell, tenant, signal } = this.#workspace;
    const jobs = this.#live?.jobs ?? {};
    const isMissing = async ({ repository, branch }: Target) =>
      (await this.#store.readRefs(repository)).refs.has(`refs/heads/${branch}`);
    const absent = this.#targets.filter(({ head }) => !head);
    const found = await pMap(absent, isMissing, { ...FAN_OUT, signal });
    const missing = absent.filter((_, n) => found[n]).map(({ repository }) => repository.id);
    // To ask again for one that waits would get around its budget of tries.
    const forgotten = missing.filter((id) => !jobs[id] && !jobs.create);
    await requestIndexing(cell, tenant, this.#live ? forgotten : forgotten.slice(0, 1));
    return missing.length > 0 || this.#targets.some(({ repository }) => isLate(jobs[repository.id]));
  }

  #matches(): Match[] {
    const targets = new Map(this.#targets.map((target) => [target.head?.listing, target]));
    const files = this.#results.files.flatMap(({ listing, path, rank, lines }) => {
      const { repository, head } = targets.get(listing) ?? {};
      return repository && head
        ? { repository: fullNameOf(repository), commit: head.sha, path, rank, lines }
        : [];
    });
    const compare = (a: string, b: string) => Number(a > b) - Number(a < b);
    files.sort((a, b) => a.rank - b.rank || compare(a.repository, b.repository) || compare(a.path, b.path));
    return files.flatMap(({ repository, commit, path, lines }) => {
      const language = languageOf(path);
      return lines.map((line) => ({ repository, commit, path, ...line, language }));
    });
  }
}

/**
 * Goes through the candidates of one search. A candidate's best possible rank is known before it is read, so the best
 * are read first, and none is read that could no longer be among the results.
 */
import { clamp } from 'es-toolkit';
import { sum } from '../../../protocol/core/numbers.ts';
import type { SearchRequest } from '../../../protocol/search/search.ts';
import { batches } from '../../platform/runtime/batches.ts';
import type { Run } from '../core/threads.ts';
import type { Workspace } from '../core/workspace.ts';
import { type Index, IndexDamaged, MOST_IDS, type TermQuery } from '../engine.ts';
import type { Head, Places } from '../places/places.ts';
import { rankOf } from '../query/files/rank.ts';
import type { Candidate, MATCH_TASKS, Plan, Scope } from './matching.ts';
import type { Results } from './results.ts';

export interface ScanOrder {
  request: SearchRequest;
  plan: Plan;
  index: Index;
  places: Places;
  /** The branches that are searched. */
  heads: Head[];
  scope: Scope;
  results: Results;
}

/**
 * How many candidates are matched in a round. A search that wants few lines begins with few, since they may be enough.
 * A round is split into lots, which keep both of the tenant's threads busy.
 */
const READ = { least: 16, largest: 128, lot: 32, linesPerFile: 8 };
/** Once the results are full, how many more files are read for definitions that the index cannot point out. */
const FURTHER_FILES = 1000;
/** Candidates that wait for better ones, and so take memory. */
const MOST_WAITING = 200_000;

export class Scan {
  readonly #workspace: Workspace;
  readonly #order: ScanOrder;
  readonly #run: Run<typeof MATCH_TASKS>;
  readonly #seen = new Set<string>();
  /** By rank. */
  readonly #waiting: Candidate[][] = [];
  #readAtOnce: number;
  #further = Infinity;
  /** A file has so many copies that some were not looked at. */
  isCut = false;

  constructor(workspace: Workspace, order: ScanOrder) {
    this.#workspace = workspace;
    this.#order = order;
    this.#readAtOnce = clamp(Math.ceil(order.request.limit / READ.linesPerFile), READ.least, READ.largest);
    this.#run = workspace.threads.for(workspace.tenant, workspace.signal);
  }

  async run(): Promise<void> {
    const { terms, defining, spellsAllNames } = this.#order.plan;
    if (defining) await this.#pass(defining, 'named');
    await this.#pass(terms, spellsAllNames ? 'no' : 'perhaps');
    await this.#matchWaiting();
  }

  /** `defines` says whether the documents that the query selects can define what is sought. */
  async #pass(query: TermQuery | undefined, defines: 'named' | 'perhaps' | 'no'): Promise<void> {
    const best = rankOf({ path: '', defines: defines !== 'no' });
    if (defines === 'perhaps') this.#further = FURTHER_FILES;
    if (!this.#wants(best)) return;
    for await (const candidates of this.#candidates(query, defines !== 'no')) {
      for (const candidate of candidates) {
        this.#waiting[candidate.rank] ??= [];
        this.#waiting[candidate.rank]?.push(candidate);
      }
      const isCrowded = sum(this.#waiting, (rank) => rank.length) > MOST_WAITING;
      await this.#matchWaiting(isCrowded ? Infinity : best);
      if (!this.#wants(best)) return;
    }
  }

  /** Once the further files are used up, a candidate counts as what it is if it defines nothing. */
  #wants(rank: number): boolean {
    return this.#order.results.wants(this.#further > 0 ? rank : rank + 1);
  }

  async *#candidates(query: TermQuery | undefined, defines: boolean): AsyncGenerator<Candidate[]> {
    const { request, places, scope } = this.#order;
    for await (const page of this.#documents(query)) {
      const ids = page.filter((id) => !this.#seen.has(id));
      for (const id of ids) this.#seen.add(id);
      while (ids.length > 0) {
        const { candidates, done, isCut } = await places.use((paths) =>
          this.#run('placeDocuments', request, { paths, scope, ids, defines }),
        );
        ids.splice(0, done);
        this.isCut ||= isCut;
        yield candidates;
      }
    }
  }

  /**
   * A rare term is quickest to find in the whole index. Once that has given more documents than the searched branches
   * have files, it goes on from those files. So the size of other repositories cannot use up a search's time.
   */
  async *#documents(query: TermQuery | undefined): AsyncGenerator<string[]> {
    const { engine, signal } = this.#workspace;
    const { index, places, heads } = this.#order;
    let allowance = sum(heads, ({ files }) => files);
    for await (const ids of engine.find(index, { query }, signal)) {
      allowance -= ids.length;
      if (allowance < 0) break;
      yield ids;
    }
    if (allowance >= 0) return;
    for await (const listed of places.documentsOf(heads))
      for (const among of batches(listed, MOST_IDS)) yield* engine.find(index, { query, among }, signal);
  }

  async #matchWaiting(worst = Infinity): Promise<void> {
    for (const [rank, candidates = []] of this.#waiting.entries()) {
      if (rank > worst) return;
      while (candidates.length > 0 && this.#wants(rank)) {
        const lots = batches(candidates.splice(0, this.#readAtOnce), READ.lot);
        await Promise.all(lots.map((lot) => this.#match(lot)));
        this.#readAtOnce = Math.min(this.#readAtOnce * 2, READ.largest);
      }
      candidates.length = 0;
    }
  }

  /** They are of one rank. */
  async #match(candidates: Candidate[]): Promise<void> {
    const { engine, signal } = this.#workspace;
    const { request, index, scope, results } = this.#order;
    const ids = [...new Set(candidates.map(({ id }) => id))];
    const documents = await engine.read(index, ids, signal);
    if (documents.length < ids.length)
      throw new IndexDamaged('the engine finds documents that it cannot read');
    while (candidates[0] && this.#wants(candidates[0].rank)) {
      const room = results.cutBy ? request.limit : results.room;
      const { files, done } = await this.#run('matchCandidates', request, {
        scope,
        candidates,
        documents,
        room,
      });
      if (results.cutBy) this.#further -= done;
      for (const file of files) results.add(file);
      candidates.splice(0, done);
    }
  }
}

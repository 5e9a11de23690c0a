/** One turn at a tenant's jobs. It takes the lease, does steps for a short while, and stores each step's outcome. */
import { ApiError } from '../../../protocol/core/errors.ts';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import type { GitStore } from '../../git/store.ts';
import { listHosted } from '../../repositories/hosted/catalog.ts';
import type { Workspace } from '../core/workspace.ts';
import { IndexDamaged } from '../engine.ts';
import { Places } from '../places/places.ts';
import {
  type Generation,
  generationsOf,
  type IndexState,
  indexOf,
  newGeneration,
  promoted,
  readyAtOf,
  withEach,
  withOne,
} from '../state/generations.ts';
import {
  afterStep,
  type Claim,
  type Job,
  readyJob,
  repositoryJobs,
  TRIES,
  withClaim,
  withRequests,
} from '../state/jobs.ts';
import { Lease } from '../state/lease.ts';
import { newIndexId, readIndex, repairIndex } from '../state/store.ts';
import { indexRepository } from './repository.ts';
import type { Outcome, Step } from './step.ts';
import { check, collect, create } from './upkeep.ts';

/** No step begins after this. */
const TURN_MS = 2 * SECOND_MS;

const UPKEEP: Record<string, (step: Step) => Promise<Outcome>> = { create, check, collect };

/** `changed` are the ids of repositories that may have changed. */
export async function takeTurn(given: Workspace, store: GitStore, changed: number[]): Promise<void> {
  const { cell, tenant } = given;
  if (!(await readIndex(cell, tenant)) && (await listHosted(cell, tenant)).length === 0) return;
  const [id, startedAt] = [newIndexId(cell), cell.clock.now()];
  await using lease = await Lease.take(given, (state = { live: newGeneration(id, startedAt) }) =>
    changed.length === 0
      ? state
      : withEach(state, (each) => ({ ...each, jobs: withRequests(each.jobs, changed, startedAt) })),
  );
  if (!lease) return;
  const turn = new Turn({ ...given, signal: AbortSignal.any([given.signal, lease.signal]) }, store, lease);
  while ((await turn.step()) && cell.clock.now() < startedAt + TURN_MS);
}

class Turn {
  readonly #workspace: Workspace;
  readonly #store: GitStore;
  readonly #lease: Lease;

  constructor(workspace: Workspace, store: GitStore, lease: Lease) {
    this.#workspace = workspace;
    this.#store = store;
    this.#lease = lease;
  }

  /** Whether another job may be ready. */
  async step(): Promise<boolean> {
    const { cell, signal } = this.#workspace;
    signal.throwIfAborted();
    const claimed = await this.#claim();
    if (!claimed) return false;
    const [generation, claim] = claimed;
    try {
      const run = UPKEEP[claim.name] ?? ((step: Step) => indexRepository(step, Number(claim.name)));
      const outcome = await run(this.#stepOf(generation, claim.job));
      const now = cell.clock.now();
      const state = await this.#lease.change((state) =>
        promoted(
          withOne(state, generation.id, (stored) => applied(stored, claim, outcome, now)),
          now,
        ),
      );
      const stored = generationsOf(state).find(({ id }) => id === generation.id);
      if (stored && outcome.change) await this.#compact(this.#stepOf(stored, claim.job));
      return readyAtOf(state) <= cell.clock.now();
    } catch (error) {
      await this.#fail(generation, claim, error);
      return true;
    }
  }

  /** The index that answers comes before a rebuild. */
  async #claim(): Promise<[Generation, Claim] | undefined> {
    const { clock, settings, metrics } = this.#workspace.cell;
    const at = clock.now();
    let claimed: [Generation, Claim] | undefined;
    const { live } = await this.#lease.change((state) => {
      claimed = undefined;
      for (const generation of generationsOf(state)) {
        const [name, job] = readyJob(generation.jobs, at) ?? [];
        if (!name || !job) continue;
        claimed = [generation, { name, job, at }];
        const jobs = withClaim(generation.jobs, { name, job, at }, settings.search.retryMs);
        return withOne(state, generation.id, (stored) => ({ ...stored, jobs }));
      }
      return state;
    });
    const since = repositoryJobs(live.jobs).reduce((first, job) => Math.min(first, job.since), at);
    metrics?.addMetric('SearchLagMs', 'Milliseconds', at - since);
    return claimed;
  }

  #stepOf(generation: Generation, job: Job): Step {
    const workspace = this.#workspace;
    const index = indexOf(workspace.engine, workspace.tenant, generation);
    const places = new Places(workspace, generation.places);
    return { ...workspace, store: this.#store, generation, index, places, job };
  }

  /** After the step's outcome is stored, so that a push is found without waiting for it. */
  async #compact({ engine, index, places, generation, signal }: Step): Promise<void> {
    const segments = await engine.compact(index, signal);
    const merged = await places.merge();
    if (!segments && !merged) return;
    const change = { segments: segments ?? generation.segments, places: merged ?? generation.places };
    await this.#lease.change((state) =>
      withOne(state, generation.id, (stored) => ({ ...stored, ...change })),
    );
  }

  async #fail({ id }: Generation, { name, job }: Claim, error: unknown): Promise<void> {
    const { cell, tenant, signal } = this.#workspace;
    if (signal.aborted) {
      // The service is stopping, which is no fault of the job's.
      const restored = (stored: Job) => ({ ...stored, tries: job.tries, readyAt: job.readyAt });
      await this.#lease.change((state) => withJob(state, id, name, restored));
      throw error;
    }
    if (error instanceof IndexDamaged) return repairIndex(this.#workspace, id, error);
    cell.log.error('indexing failed', { tenant, job: name, tries: job.tries + 1, error });
    if (job.tries + 1 >= TRIES) this.#workspace.count('SearchFailures');
    const reason =
      error instanceof ApiError ? error.message : "a fault of the service, which is in the cell's log";
    await this.#lease.change((state) =>
      promoted(
        withJob(state, id, name, (stored) => ({ ...stored, error: reason })),
        cell.clock.now(),
      ),
    );
  }
}

function withJob(state: IndexState, id: string, name: string, edit: (job: Job) => Job): IndexState {
  return withOne(state, id, ({ jobs, ...generation }) => {
    const job = jobs[name];
    return { ...generation, jobs: job ? { ...jobs, [name]: edit(job) } : jobs };
  });
}

function applied(generation: Generation, claim: Claim, outcome: Outcome, now: number): Generation {
  let jobs = afterStep(generation.jobs, claim, outcome, now);
  for (const { names, at } of outcome.requests ?? []) jobs = withRequests(jobs, names, at);
  return { ...generation, ...outcome.change, jobs };
}

/** A tenant's index, the one that is to take its place, and what changes them. Pure. */
import * as z from 'zod';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { DAY_MS, HOUR_MS } from '../../../protocol/core/time.ts';
import { type Engine, type Index, IndexDamaged, Segment } from '../engine.ts';
import { isCaughtUp, Jobs, nextReadyAt, withRequests } from './jobs.ts';

/** Raise it when terms, documents or segments change. Every index is then made again. */
const FORMAT = 3;

const Generation = z.object({
  id: z.string(),
  /** The engine and the format. Absent until the engine has made it. */
  madeBy: z.string().optional(),
  /** The engine's. */
  segments: z.array(Segment),
  places: z.array(Segment),
  /** When a branch last moved in it. */
  movedAt: Instant,
  jobs: Jobs,
});
export type Generation = z.infer<typeof Generation>;

export const IndexState = z.object({
  /** The one that answers. */
  live: Generation,
  /** A rebuild. */
  next: Generation.optional(),
  /** Who may change segments. Any instance may ask for jobs. */
  lease: z.object({ holder: z.string(), until: Instant }).optional(),
  /** How often it has been replaced for damage, with less than a day between, and when last. */
  repairs: z.object({ count: z.int(), at: Instant }).optional(),
});
export type IndexState = z.infer<typeof IndexState>;

export function newGeneration(id: string, beginsAt: number): Generation {
  return { id, segments: [], places: [], movedAt: 0, jobs: withRequests({}, ['create'], beginsAt) };
}

export function makerOf({ name }: Engine): string {
  return `${name} ${FORMAT}`;
}

/** What to give the engine. */
export function indexOf(engine: Engine, tenant: string, { id, madeBy, segments }: Generation): Index {
  if (madeBy !== undefined && madeBy !== makerOf(engine))
    throw new IndexDamaged(`it was made by "${madeBy}", and this is "${makerOf(engine)}"`);
  return { tenant, id, segments };
}

export function generationsOf(state: IndexState | undefined): Generation[] {
  return [state?.live, state?.next].filter((generation) => generation !== undefined);
}

export function segmentsOf({ segments, places }: Generation): Segment[] {
  return [...places, ...segments];
}

export function withEach(state: IndexState, edit: (generation: Generation) => Generation): IndexState {
  return { ...state, live: edit(state.live), next: state.next && edit(state.next) };
}

/** It does nothing if that generation has been replaced. */
export function withOne(
  state: IndexState,
  id: string,
  edit: (generation: Generation) => Generation,
): IndexState {
  return withEach(state, (generation) => (generation.id === id ? edit(generation) : generation));
}

export function readyAtOf(state: IndexState): number {
  return Math.min(...generationsOf(state).map(({ jobs }) => nextReadyAt(jobs)));
}

/** A rebuild takes over once it has caught up. */
export function promoted(state: IndexState, now: number): IndexState {
  const { next } = state;
  return next && isCaughtUp(next.jobs, now) ? { ...state, live: next, next: undefined } : state;
}

/** Begins again in place of a damaged generation: at once the first time, and ever later if it keeps happening. */
export function repaired(
  state: IndexState,
  id: string,
  newId: string,
  now: number,
  retryMs: number,
): IndexState {
  if (!generationsOf(state).some((generation) => generation.id === id)) return state;
  if (state.live.id === id && state.next) return { ...state, live: state.next, next: undefined };
  const count = state.repairs && now - state.repairs.at < DAY_MS ? state.repairs.count : 0;
  const waitMs = count === 0 ? 0 : backoffMs(count - 1, { firstMs: retryMs, longestMs: 6 * HOUR_MS });
  const replaced = withOne(state, id, () => newGeneration(newId, now + waitMs));
  return { ...replaced, repairs: { count: count + 1, at: now } };
}

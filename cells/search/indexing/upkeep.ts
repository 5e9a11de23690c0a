/** The jobs that are about a whole index. */
import pMap from 'p-map';
import { gitBucket } from '../../git/core/bucket.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { listHosted } from '../../repositories/hosted/catalog.ts';
import { segmentKey } from '../core/bucket.ts';
import { IndexDamaged, MOST_IDS } from '../engine.ts';
import { generationsOf, makerOf, segmentsOf } from '../state/generations.ts';
import { deleteSegments, readIndex } from '../state/store.ts';
import { compareBranches, isBehind } from './branches.ts';
import type { Outcome, Step } from './step.ts';

export async function create({ cell, engine, index, signal }: Step): Promise<Outcome> {
  await engine.create(index, signal);
  return { change: { madeBy: makerOf(engine) }, requests: [{ names: ['check'], at: cell.clock.now() }] };
}

/** It fills a new index, and then once a day makes good a message that was lost and finds damage that no search has. */
export async function check(step: Step): Promise<Outcome> {
  const { clock, settings } = step.cell;
  await checkBucket(step);
  const names = await repositoriesBehind(step);
  const now = clock.now();
  return {
    requests: [
      { names, at: now },
      { names: ['check'], at: now + settings.git.upkeepMs },
    ],
  };
}

/** Also deletes the segments that a crash has left. */
async function checkBucket({ cell, tenant, generation }: Step): Promise<void> {
  const stored = await gitBucket(cell).list(segmentKey(tenant, ''));
  const sizes = new Map(stored.map(({ key, bytes }) => [key, bytes]));
  const lost = segmentsOf(generation).find(
    ({ name, bytes }) => sizes.get(segmentKey(tenant, name)) !== bytes,
  );
  if (lost) throw new IndexDamaged(`the segment ${lost.name} is missing, or has another size`);

  const segments = generationsOf(await readIndex(cell, tenant)).flatMap(segmentsOf);
  const named = new Set(segments.map(({ name }) => segmentKey(tenant, name)));
  const before = cell.clock.now() - cell.settings.git.graceMs;
  const orphans = stored.filter(({ key, modifiedAt }) => !named.has(key) && modifiedAt < before);
  await deleteSegments(
    cell,
    orphans.map(({ key }) => key),
  );
}

/** With those that have been removed. */
async function repositoriesBehind({ cell, store, tenant, places, signal }: Step): Promise<number[]> {
  const heads = Map.groupBy(await places.heads(), ({ repository }) => repository);
  const repositories = await listHosted(cell, tenant);
  const behind = await pMap(
    repositories,
    async (repository) => {
      const isStale = await store.readRefs(repository).then(
        ({ refs }) => compareBranches(repository, refs, heads.get(repository.id) ?? []).some(isBehind),
        // Its own job then fails, and holds up no other.
        () => true,
      );
      return isStale ? [repository.id] : [];
    },
    { ...FAN_OUT, signal },
  );
  const removed = new Set(heads.keys()).difference(new Set(repositories.map(({ id }) => id)));
  return [...behind.flat(), ...removed];
}

/** Removes all trace of the files that have left every branch. */
export async function collect(step: Step): Promise<Outcome> {
  const { cell, engine, index, generation, places, signal } = step;
  // A search that began before a branch last moved may still want its files.
  const at = generation.movedAt + cell.settings.search.queryMs;
  if (cell.clock.now() < at) return { requests: [{ names: ['collect'], at }] };

  const [unlisted, listed] = await unlistedDocuments(step);
  const more = unlisted.length >= MOST_IDS;
  const merged = await places.merge(generation.places.length);
  if (!more && listed < (await places.with(merged ?? generation.places).countDocuments()))
    throw new IndexDamaged('the engine has lost documents');
  if (unlisted.length === 0) return { change: { places: merged ?? generation.places } };

  const segments = await engine.remove(index, unlisted.slice(0, MOST_IDS), signal);
  return { change: { places: merged ?? generation.places, segments }, more };
}

async function unlistedDocuments({
  engine,
  index,
  places,
  signal,
}: Step): Promise<[string[], listed: number]> {
  const unlisted: string[] = [];
  let found = 0;
  for await (const ids of engine.find(index, {}, signal)) {
    found += ids.length;
    if (unlisted.push(...(await places.unlistedAmong(ids))) >= MOST_IDS) break;
  }
  return [unlisted, found - unlisted.length];
}

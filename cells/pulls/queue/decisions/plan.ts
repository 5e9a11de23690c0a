/** Which groups a queue should make next. Pure. */
import { isEqual, takeWhile } from 'es-toolkit';
import { awaitingBaseTest } from './blame.ts';
import {
  type Built,
  batchOf,
  type Entry,
  type Group,
  type Queue,
  type QueueSettings,
  testsBaseAlone,
} from './queue.ts';

export interface Plan {
  base: string;
  /** The end of the chain, for the entries that are not built yet. */
  onto: string;
  /** Each gets a group, at the last of its entries that merges. */
  batches: Entry[][];
  /** The entry for whose sake the base gets a group of its own. */
  baseTestFor?: Entry;
}

export function planOf(queue: Queue, settings: QueueSettings): Plan | undefined {
  const { base, entries } = queue;
  if (base === undefined || queue.landing !== undefined) return undefined;
  const batches = nextBatches(queue, settings);
  const onto = entries.findLast(({ built }) => built?.commit)?.built?.commit ?? base;
  const baseTestFor = queue.groups.some(testsBaseAlone) ? undefined : awaitingBaseTest(queue);
  return batches.length > 0 || baseTestFor ? { base, onto, batches, baseTestFor } : undefined;
}

function nextBatches(queue: Queue, settings: QueueSettings): Entry[][] {
  const { groups, entries } = queue;
  const [first] = groups;
  if (first?.failure) return splitOf(batchOf(queue, first), settings.runs);
  // The cause may be ahead of the group that failed, so the groups there are waited for.
  if (groups.some(({ failure }) => failure)) return [];
  const waiting = entries.filter(({ built }) => !built);
  return batchesOf(waiting, settings.runs - groups.length, settings.batchSize);
}

/** Entries share a run only when there are more of them than free runs. An urgent one shares none with the others. */
function batchesOf(waiting: Entry[], free: number, batchSize: number): Entry[][] {
  const [first] = waiting;
  if (!first || free <= 0) return [];
  const size = Math.min(batchSize, Math.ceil(waiting.length / free));
  const batch = takeWhile(waiting.slice(0, size), ({ urgent }) => urgent === first.urgent);
  return [batch, ...batchesOf(waiting.slice(batch.length), free - 1, batchSize)];
}

/** Even parts of a batch that failed. The last part needs no run, since it ends at the commit that failed. */
function splitOf(suspects: Entry[], runs: number): Entry[][] {
  const parts = Math.min(runs + 1, suspects.length);
  const start = (part: number) => Math.floor((part * suspects.length) / parts);
  return Array.from({ length: parts - 1 }, (_, part) => suspects.slice(start(part), start(part + 1)));
}

export interface Build {
  /** The queue that was planned for. */
  planned: Queue;
  /** By the id of an entry. */
  built: Map<number, Built>;
  groups: Group[];
}

/** Merging takes time. The build counts if nothing has changed meanwhile but the end of the queue. */
export function withBuild(queue: Queue, { planned, built, groups }: Build): Queue {
  const reach = planned.entries.findLastIndex(({ id }) => built.has(id)) + 1;
  const footing = ({ base, landing, groups, entries }: Queue) => [
    [base, landing, groups.map(({ branch, failure }) => [branch, failure?.reason])],
    entries.slice(0, reach).map(({ id, built }) => [id, built?.onto]),
  ];
  if (!isEqual(footing(queue), footing(planned))) return queue;

  const entries = queue.entries.map((entry) =>
    built.has(entry.id) ? { ...entry, built: built.get(entry.id) } : entry,
  );
  const placeOf = ({ last }: Group) => entries.findIndex(({ id }) => id === last);
  return { ...queue, entries, groups: [...queue.groups, ...groups].sort((a, b) => placeOf(a) - placeOf(b)) };
}

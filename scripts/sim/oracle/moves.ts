/** A run is under way in one cell at a time, and has a number of its own. In the end the new cell has all, and the old one nothing. */
import { Run } from '../../../cells/ci/runs/run.ts';
import { decode, keyOf } from '../../../cells/platform/store/item.ts';
import { SECOND } from '../core/timeline.ts';
import { MOVER } from '../scenario/scenario.ts';
import type { World } from '../world/world.ts';
import type { Invariant } from './invariant.ts';

/** For a wish to reach the other cell, and the answer to come back. */
export const SYNC_MS = 4 * SECOND;

/** The cell in which each run began, or to which it was carried before it had ended. */
export function homesOf(world: World): (run: { id: string }) => string | undefined {
  const homes = new Map<string, string>();
  world.listen((fact) => {
    if (fact.kind !== 'write' || !fact.pk.startsWith('run#')) return;
    const [, , id = ''] = fact.pk.split('#');
    if (!homes.has(id)) homes.set(id, fact.cell);
    if (!fact.item || homes.get(id) === fact.cell) return;
    const { endedAt, shelved: suspended } = decode({ schema: Run, packed: true }, fact.item).value;
    if (endedAt === undefined && !suspended) homes.set(id, fact.cell);
  });
  return ({ id }) => homes.get(id);
}

export const moves: Invariant = ({ world, cells: [from, to], history }, fail) => {
  const began = new Map<string, string>();
  const numbered = new Map<string, string>();
  /** By run: how the old cell left it. */
  const suspendedAs = new Map<string, string>();
  world.listen((fact) => {
    if (fact.kind !== 'write' || !fact.item || !fact.pk.startsWith(`run#${MOVER}#`)) return;
    const { value, revision } = decode({ schema: Run, packed: true }, fact.item);
    const { id, number, repository, file, endedAt, shelved: suspended } = value;
    if (fact.cell === from?.name && (suspendedAs.get(id) ?? revision) !== revision)
      fail(`run ${id} has changed since it was suspended`);
    if (suspended) suspendedAs.set(id, revision);
    const home = began.get(id) ?? fact.cell;
    began.set(id, home);
    if (home !== fact.cell && endedAt === undefined && !suspendedAs.has(id))
      fail(`run ${id} began in ${home}, and is under way in ${fact.cell}`);
    const [first = ''] = id.split('.');
    const place = `${repository} ${file} ${number}`;
    const owner = numbered.get(place) ?? first;
    numbered.set(place, owner);
    if (owner !== first) fail(`runs ${owner} and ${first} are both number ${number} of ${file}`);
  });

  const keysIn = (cell: typeof from) => cell?.dynamodb.items().map((item) => keyOf(item).pk) ?? [];
  return {
    pending: () =>
      [
        ...keysIn(from)
          // Rate counters expire by themselves, which is not modelled.
          .filter((pk) => pk.split('#')[1] === MOVER && !pk.startsWith('rate#')),
        ...(from?.s3.paths().filter((path) => path.includes(`/tenants/${MOVER}/`)) ?? []),
      ].map((what) => `the old cell still has ${what}`),
    async atRest() {
      const arrived = new Set(keysIn(to));
      for (const { id, event, jobs } of history.runs.values()) {
        const keys = [`run#${MOVER}#${id}`, ...jobs.values().map((job) => `job#${MOVER}#${job.id}`)];
        const lost = keys.find((key) => !arrived.has(key));
        if (event.tenant === MOVER && lost) fail(`${lost} did not follow`);
      }
    },
  };
};

/** A run lives in one cell and has a number of its own. In the end the new cell has all, and the old one nothing. */
import { Run } from '../../../cells/runs/run.ts';
import { decode, keyOf } from '../../../cells/store/item.ts';
import type { Invariant } from '../stage.ts';
import { MOVER } from '../workload/moving.ts';

export const moves: Invariant = ({ world, cells: [from, to], history }, fail) => {
  const homes = new Map<string, string>();
  const numbered = new Map<string, string>();
  world.listen((fact) => {
    if (fact.kind !== 'write' || !fact.item || !fact.pk.startsWith(`run#${MOVER}#`)) return;
    const { id, number, repository, file, endedAt } = decode({ schema: Run, packed: true }, fact.item).value;
    const home = homes.get(id) ?? fact.cell;
    homes.set(id, home);
    if (home !== fact.cell && endedAt === undefined)
      fail(`run ${id} began in ${home}, and is under way in ${fact.cell}`);
    const [first = ''] = id.split('.');
    const place = `${repository} ${file} ${number}`;
    const owner = numbered.get(place) ?? first;
    numbered.set(place, owner);
    if (owner !== first) fail(`runs ${owner} and ${first} are both number ${number} of ${file}`);
  });

  const keysIn = (cell: typeof from) => cell?.dynamodb.items().map((item) => keyOf(item).pk) ?? [];
  return {
    owed: () =>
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

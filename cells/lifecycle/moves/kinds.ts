/** When each kind of a tenant's items follows it. A kind that is not named here is a setting, and goes first. */
import type { Cell } from '../../platform/cell.ts';
import { TABLE } from '../../platform/config/topology.ts';

export type Timing =
  | 'setting'
  /** Once the old cell starts no more runs. */
  | 'numbers'
  /** Once its runs have ended. */
  | 'history'
  | 'run'
  /** After the runs that are its members. */
  | 'group'
  /** With its bytes and its name. */
  | 'archive'
  /** The new cell makes its own, or gets it with a manifest. */
  | 'never';

const TIMINGS = new Map<string, Timing>([
  ['runs', 'numbers'],
  ['event', 'numbers'],
  ['job', 'history'],
  ['check', 'history'],
  ['check-name', 'history'],
  ['check-pause', 'never'],
  ['github-token', 'history'],
  ['log', 'history'],
  ['log-key', 'never'],
  ['viewers', 'never'],
  ['usage', 'history'],
  ['repository-names', 'history'],
  ['received', 'history'],
  ['delivery', 'history'],
  ['lane', 'never'],
  ['run', 'run'],
  ['manifest', 'archive'],
  ['cache', 'never'],
  ['artifacts', 'never'],
  ['artifact-bytes', 'never'],
  ['uploads', 'never'],
  ['blob', 'never'],
  ['group', 'group'],
  ['move', 'never'],
]);

export function timingOf(kind: string): Timing {
  return TIMINGS.get(kind) ?? 'setting';
}

/** The first kind after `last` of which the tenant has an item. One read for each kind that it passes over. */
export async function nextKind(
  cell: Cell,
  tenant: string,
  last: string,
  timings: Timing[],
): Promise<string | undefined> {
  for (let kind = last; ; ) {
    const [first] = await cell.table.raw.query({
      IndexName: TABLE.ownedIndex.name,
      // `$` follows `#`, and comes before all that a kind's name has.
      KeyConditionExpression: 'ownedBy = :tenant AND listedAs > :past',
      ExpressionAttributeValues: { ':tenant': { S: tenant }, ':past': { S: `${kind}$` } },
      Limit: 1,
    });
    if (!first) return undefined;
    kind = first.listedAs?.S?.split('#')[0] ?? '';
    if (timings.includes(timingOf(kind))) return kind;
  }
}

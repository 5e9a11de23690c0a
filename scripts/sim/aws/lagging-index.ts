/** One of the table's sparse indexes. It always lags a little, and under a fault by up to a minute. */
import { TABLE } from '../../../cells/platform/config/topology.ts';
import { SECOND } from '../core/timeline.ts';
import type { World } from '../world/world.ts';
import type { WireItem } from './wire.ts';

export interface IndexSpec {
  name: string;
  partitionKey: string;
  sortKey: string;
}

export class LaggingIndex {
  readonly spec: IndexSpec;
  readonly #world: World;
  readonly #entries = new Map<string, WireItem>();
  /** When each item's last change arrives. One item's changes arrive in order. */
  readonly #arrivals = new Map<string, number>();

  constructor(world: World, spec: IndexSpec) {
    this.#world = world;
    this.spec = spec;
  }

  changed(key: string, before: WireItem | undefined, item: WireItem | undefined): void {
    const { partitionKey, sortKey } = this.spec;
    const placeOf = (item?: WireItem) => JSON.stringify([item?.[partitionKey], item?.[sortKey]]);
    if (placeOf(before) === placeOf(item)) return;
    const { dice, faults, timeline } = this.#world;
    const lag = faults.strikes('index-lag', 'table')
      ? faults.lasting(dice.spread(SECOND, 60 * SECOND))
      : dice.between(1, 200);
    const at = Math.max(timeline.now + lag, this.#arrivals.get(key) ?? 0);
    this.#arrivals.set(key, at);
    const projected = [TABLE.partitionKey, TABLE.sortKey, partitionKey, sortKey];
    timeline.after(at - timeline.now, () => {
      if (item?.[partitionKey] && item[sortKey]) {
        this.#entries.set(
          key,
          Object.fromEntries(Object.entries(item).filter(([name]) => projected.includes(name))),
        );
      } else this.#entries.delete(key);
    });
  }

  /** In one page, in ascending order. */
  query(matches: (entry: WireItem) => boolean, limit = Infinity, after?: WireItem): WireItem[] {
    return [...this.#entries.values()]
      .filter((entry) => matches(entry) && (!after || this.#compare(entry, after) > 0))
      .sort((a, b) => this.#compare(a, b))
      .slice(0, limit);
  }

  #compare(a: WireItem, b: WireItem): number {
    const { sortKey } = this.spec;
    if (a[sortKey]?.N) return Number(a[sortKey].N) - Number(b[sortKey]?.N);
    const [first = '', second = ''] = [a, b].map((entry) =>
      [sortKey, 'pk', 'sk'].map((name) => entry[name]?.S).join('\0'),
    );
    return Number(first > second) - Number(first < second);
  }
}

/** The table's sparse, keys-only index. It always lags a little, and under a fault by up to a minute. */
import { TABLE } from '../../../cells/topology.ts';
import { SECOND } from '../timeline.ts';
import type { World } from '../world.ts';
import type { WireItem } from './wire.ts';

const { partitionKey, sortKey } = TABLE.dueIndex;
const PROJECTED = new Set<string>([TABLE.partitionKey, TABLE.sortKey, partitionKey, sortKey]);

const dateOf = (item: WireItem | undefined) => item?.[sortKey]?.N;

export class DueIndex {
  readonly #world: World;
  readonly #entries = new Map<string, WireItem>();
  /** When each item's last change arrives. One item's changes arrive in order. */
  readonly #arrivals = new Map<string, number>();

  constructor(world: World) {
    this.#world = world;
  }

  changed(key: string, before: WireItem | undefined, item: WireItem | undefined): void {
    if (dateOf(before) === dateOf(item) && before?.[partitionKey]?.S === item?.[partitionKey]?.S) return;
    const { dice, faults, timeline } = this.#world;
    const lag = faults.strikes('index-lag', 'table')
      ? faults.lasting(dice.spread(SECOND, 60 * SECOND))
      : dice.between(1, 200);
    const at = Math.max(timeline.now + lag, this.#arrivals.get(key) ?? 0);
    this.#arrivals.set(key, at);
    timeline.after(at - timeline.now, () => {
      if (item?.[partitionKey] && item[sortKey]) {
        this.#entries.set(
          key,
          Object.fromEntries(Object.entries(item).filter(([name]) => PROJECTED.has(name))),
        );
      } else this.#entries.delete(key);
    });
  }

  /** In one page, the earliest first. */
  query(matches: (entry: WireItem) => boolean, limit = Infinity): WireItem[] {
    return [...this.#entries.values()]
      .filter(matches)
      .sort((a, b) => Number(dateOf(a)) - Number(dateOf(b)))
      .slice(0, limit);
  }
}

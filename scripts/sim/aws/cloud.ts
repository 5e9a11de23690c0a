/** Where a simulated cell's machines come from. They never stop by themselves, so each must be terminated. */

import type { Clock } from '../../../cells/platform/runtime/host.ts';
import {
  NoCapacity,
  type Provider,
  type Providers,
  Throttled,
} from '../../../cells/platform/runtime/provider.ts';
import { SECOND } from '../core/timeline.ts';
import type { Box } from '../world/facts.ts';
import type { World } from '../world/world.ts';

const LIST_LAG_MS = 20 * SECOND;

export class Cloud {
  /** By id, which is also the ref. */
  readonly boxes = new Map<string, Box>();
  readonly #world: World;
  readonly #cell: string;

  constructor(world: World, cell: string) {
    this.#world = world;
    this.#cell = cell;
  }

  /** The clock is the calling instance's, so that one that has crashed hears no answer. */
  providers(clock: Clock): Providers {
    return { ec2: this.#provider('ec2', clock), fargate: this.#provider('fargate', clock) };
  }

  #provider(provider: string, clock: Clock): Provider {
    const world = this.#world;
    const { dice, faults, timeline, trace } = world;
    const call = async <T>(act: () => T): Promise<T> => {
      await clock.sleep(dice.between(20, 1500));
      if (faults.strikes('provider-refuses', provider))
        throw dice.pick([new Throttled('injected'), new NoCapacity('injected')]);
      const result = act();
      await clock.sleep(dice.between(20, 1500));
      if (faults.strikes('provider-lost-reply', provider)) throw new Error('injected');
      return result;
    };
    return {
      limits: { perOrder: provider === 'ec2' ? 1 : 3, burst: 10, perSecond: 2 },
      launch: ({ pool, provision, machines }) =>
        call(() =>
          machines.map(({ id, token }) => {
            const spot = 'market' in provision && provision.market === 'spot';
            const box = {
              cell: this.#cell,
              pool,
              id,
              token,
              provider,
              spot,
              launchedAt: timeline.now,
              up: true,
            };
            this.boxes.set(id, box);
            trace.note(provider, `launched ${id}`);
            world.tell({ kind: 'launched', box });
            return { id, ref: id };
          }),
        ),
      terminate: (refs) =>
        call(() => {
          for (const box of refs.flatMap((ref) => this.boxes.get(ref) ?? [])) {
            trace.note(provider, `terminated ${box.id}`);
            world.tell({ kind: 'terminating', box });
            box.up = false;
          }
        }),
      list: (pool) =>
        call(() =>
          [...this.boxes.values()]
            .filter((box) => box.up && box.provider === provider && box.pool === pool)
            .filter(({ launchedAt }) => timeline.now - launchedAt >= LIST_LAG_MS)
            .map(({ id }) => ({ id, ref: id })),
        ),
    };
  }
}

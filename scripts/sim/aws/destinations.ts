/** The servers that hooks point at. While there are faults, they fail, hang and lose their answers. */
import type { Cell } from '../../../cells/platform/cell.ts';
import type { Poster } from '../../../cells/webhooks/post.ts';
import { SECOND } from '../core/timeline.ts';
import type { World } from '../world/world.ts';

/** How often a request to each host goes wrong. */
export const HOSTS = new Map([
  ['steady.test', 0.05],
  ['shaky.test', 0.6],
]);

export function simulatedPoster(world: World, { config, clock, settings }: Cell): Poster {
  const { dice, faults } = world;
  return {
    async post(hookRequest) {
      const troubled = !faults.over && dice.chance(HOSTS.get(new URL(hookRequest.url).host) ?? 0);
      const fate = troubled ? dice.pick(['error', 'hang', 'lost answer']) : 'taken';
      const isAnswered = fate === 'taken' || fate === 'error';
      const ms = isAnswered ? dice.spread(5, 3 * SECOND) : settings.hooks.timeoutMs;
      world.trace.note(
        'destination',
        `${hookRequest.url} ${hookRequest.headers['X-GitHub-Delivery']}: ${fate}`,
      );
      world.tell({
        kind: 'posted',
        cell: config.name,
        hookRequest,
        ms,
        taken: fate === 'taken' || fate === 'lost answer',
      });
      await clock.sleep(ms);
      return isAnswered
        ? { kind: 'answered', status: fate === 'taken' ? 200 : 503, response: '' }
        : { kind: 'unreachable', error: 'no answer' };
    },
    [Symbol.dispose]() {},
  };
}

/** An instance of the git service as the real merge queue sees it: the real item and ref log, and a `Project` for the rest. */
import type { Cell } from '../../../cells/platform/cell.ts';
import { randomId } from '../../../cells/platform/runtime/ids.ts';
import type { QueueSettings } from '../../../cells/pulls/queue/decisions/queue.ts';
import type { QueueHost } from '../../../cells/pulls/queue/worker/host.ts';
import { queueStore } from '../../../cells/pulls/queue/worker/store.ts';
import type { RefUpdate } from '../../../protocol/git/refs.ts';
import { Injected } from '../aws/network.ts';
import { BASE, type Project } from '../merge-queue/project.ts';
import type { Hosting, Service } from './git-service.ts';

export interface Queueing extends Hosting {
  project: Project;
  settings: QueueSettings;
}

function interrupted(): never {
  throw new Injected('Interrupted');
}

export function queueHostOn(
  service: Service,
  cell: Cell,
  { world, repository, project, settings }: Queueing,
): QueueHost {
  const takeTime = () => cell.clock.sleep(world.dice.spread(1, 100));
  return {
    cell: cell.config.name,
    settings,
    clock: cell.clock,
    random: cell.random,
    store: queueStore(cell, repository, BASE),

    async snapshot() {
      const { refs } = (await service.read()) ?? interrupted();
      return {
        refs,
        checks: [],
        judge: async (entry) => project.judge(entry),
        resultOf: (group) => takeTime().then(() => project.resultOf(group)),
        async [Symbol.asyncDispose]() {},
      };
    },

    async push(make) {
      const commits: string[] = [];
      const updates = await make(async (entry, onto) => {
        await takeTime();
        const built = project.merge(entry, onto);
        if (built.commit) commits.push(built.commit);
        return built;
      });
      return updates.length > 0
        ? pushThrough(service, randomId(cell.random, 16), updates, commits)
        : undefined;
    },

    async deliver(notice) {
      await takeTime();
      project.deliver(notice);
      if (world.faults.strikes('lost-reply', 'a notice')) interrupted();
    },
  };
}

/** Returns why it was refused, if it was. */
export async function pushThrough(
  service: Service,
  id: string,
  updates: RefUpdate[],
  commits: string[],
): Promise<string | undefined> {
  for (;;) {
    const verdict =
      (await service.push({ id, updates, commits, atomic: true, options: [] })) ?? interrupted();
    if (verdict.kind === 'repeated') return undefined;
    if (verdict.kind !== 'outdated') return verdict.refusals.values().next().value;
  }
}

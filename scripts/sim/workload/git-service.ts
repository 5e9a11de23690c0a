/**
 * An instance of the git service, with the real ref log and no git. A commit is an id with no parents, and a pack is a
 * list of them. What git and the disk would do takes virtual time.
 */

import { gitBucket, newUploadId, type RepositoryKey, uploadsFolder } from '../../../cells/git/core/bucket.ts';
import { announce } from '../../../cells/git/log/announce.ts';
import type { Pack } from '../../../cells/git/log/entry.ts';
import type { Proposal, Verdict } from '../../../cells/git/log/judge.ts';
import { publish } from '../../../cells/git/log/publish.ts';
import { RefLog } from '../../../cells/git/log/ref-log.ts';
import { MISSING_OBJECTS } from '../../../cells/git/log/ref-names.ts';
import type { LogState } from '../../../cells/git/log/state.ts';
import type { Cell } from '../../../cells/platform/cell.ts';
import { TableUnavailable } from '../../../cells/platform/store/errors.ts';
import { NO_OBJECT } from '../../../protocol/git/refs.ts';
import { clients, invocation } from '../aws/clients.ts';
import type { Deployment } from '../aws/deploy.ts';
import { watchfulLogger } from '../aws/logger.ts';
import { type Caller, Injected } from '../aws/network.ts';
import { SKEW_MS } from '../core/faults.ts';
import { SECOND } from '../core/timeline.ts';
import type { World } from '../world/world.ts';

/** `commits` are those that its pack brings. */
export type Push = Pick<Proposal, 'id' | 'updates' | 'atomic' | 'options'> & { commits: string[] };

export interface Hosting {
  world: World;
  cell: Deployment;
  repository: RepositoryKey;
  /** The commits of every pack that was ever made, by its upload id. */
  contents: Map<string, string[]>;
}

/** Up to three at once. One that has crashed is replaced. */
export class Instances {
  readonly #hosting: Hosting;
  readonly #count: number;
  readonly #services: Service[] = [];
  #started = 0;

  constructor(hosting: Hosting) {
    this.#hosting = hosting;
    this.#count = hosting.world.dice.between(1, 3);
  }

  any(): Service {
    const place = this.#hosting.world.dice.between(0, this.#count - 1);
    if (this.#services[place]?.isDead !== false)
      this.#services[place] = new Service(this.#hosting, `git.${++this.#started}`);
    return this.#services[place];
  }
}

export class Service {
  isDead = false;
  readonly #hosting: Hosting;
  readonly #by: Caller;
  readonly #cell: Cell;
  readonly #log: RefLog;
  readonly #death = Promise.withResolvers<undefined>();

  constructor(hosting: Hosting, name: string) {
    const { world, cell, repository } = hosting;
    const { dice, faults, timeline } = world;
    const skew = faults.strikes('clock-skew', name) ? dice.between(-SKEW_MS, SKEW_MS) : 0;
    const resume = (act: () => void) => void (this.isDead || act());
    this.#hosting = hosting;
    this.#by = { name, resume, crash: () => this.#die() };
    this.#cell = cell.connect({
      clients,
      logger: watchfulLogger(world, name),
      random: (count) => dice.bytes(count),
      clock: {
        now: () => timeline.now + (faults.over ? 0 : skew),
        sleep: (ms) => new Promise((resolve) => timeline.after(ms, () => resume(resolve))),
      },
    });
    this.#log = new RefLog(this.#cell, repository);
  }

  /** Nothing if the instance died, or a fault made the work fail. */
  run<T>(work: (cell: Cell) => Promise<T>): Promise<T | undefined> {
    const context = { aws: this.#hosting.cell, by: this.#by, functionName: 'git' };
    const done = invocation.run(context, work, this.#cell).catch((error: unknown) => {
      if (!(error instanceof Injected || error instanceof TableUnavailable)) throw error;
      return undefined;
    });
    return Promise.race([done, this.#death.promise]);
  }

  read(): Promise<LogState | undefined> {
    return this.run(() => this.#log.read());
  }

  push({ commits, ...push }: Push): Promise<Verdict | undefined> {
    return this.run(async () => {
      const state = await this.#log.read();
      const known = new Set([NO_OBJECT, ...commits, ...this.#commitsIn(state.packs)]);
      const missing = push.updates.filter(({ after }) => !known.has(after));
      const pack = commits.length > 0 ? await this.#upload(commits) : undefined;
      await this.#work();
      const verdict = await this.#log.commit({
        ...{ ...push, pack, defaultBranch: 'main', collection: state.collection.sequence },
        pusher: { kind: 'user', id: 'ada', login: 'ada' },
        refusals: new Map(missing.map(({ ref }) => [ref, MISSING_OBJECTS])),
      });
      for (const entry of this.#log.takeWritten()) {
        const followUp = (cell: Cell) => announce(cell, this.#log.repository, entry);
        this.#hosting.world.spawn('a follow-up', () => this.run(followUp));
      }
      return verdict;
    });
  }

  compact(): Promise<boolean | undefined> {
    return this.run(async () => {
      const base = await this.#log.read();
      const added = [await this.#upload(this.#commitsIn(base.packs))];
      await this.#work();
      return publish(this.#log, base, () => ({ removed: base.packs.map(({ id }) => id), added }));
    });
  }

  /** With no retention, so that pushes often rely on what it drops. */
  collect(): Promise<boolean | undefined> {
    return this.run(async () =>
      publish(this.#log, await this.#log.read(), async ({ refs, packs, at }) => ({
        removed: packs.map(({ id }) => id),
        added: [await this.#upload([...refs.values()])],
        collection: { keptSince: at },
      })),
    );
  }

  #commitsIn(packs: Pack[]): string[] {
    return packs.flatMap(({ id }) => this.#hosting.contents.get(id) ?? []);
  }

  async #upload(commits: string[]): Promise<Pack> {
    const id = newUploadId(this.#cell);
    this.#hosting.contents.set(id, [...new Set(commits)]);
    await gitBucket(this.#cell).put(uploadsFolder(this.#log.repository) + id, commits);
    return { id, files: [], objects: commits.length };
  }

  /** Now and then for longer than an upload's grace. */
  #work(): Promise<void> {
    const { dice } = this.#hosting.world;
    return this.#cell.clock.sleep(dice.chance(0.05) ? dice.between(20, 90) * SECOND : dice.spread(1, 300));
  }

  #die(): void {
    this.#hosting.world.trace.note(this.#by.name, 'crashed');
    this.isDead = true;
    this.#death.resolve(undefined);
  }
}

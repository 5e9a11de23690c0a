/**
 * People push to a few refs of one repository through several instances, which also compact and collect. The real
 * sweeper and storage worker announce what a crash left, and delete uploads.
 */
// The storage worker loads this on first use. Loading takes real time, for which virtual time does not wait.
import '../../../cells/lifecycle/repository-removal.ts';
import { appendFence } from '../../../cells/git/log/fence.ts';
import type { Verdict } from '../../../cells/git/log/judge.ts';
import type { LogState } from '../../../cells/git/log/state.ts';
import { createHosted } from '../../../cells/repositories/hosted/create.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import { NO_OBJECT } from '../../../protocol/git/refs.ts';
import type { Dice } from '../core/dice.ts';
import { SECOND } from '../core/timeline.ts';
import { type Hosting, Instances, type Push, Service } from './git-service.ts';
import type { Stage } from './stage.ts';

export const GIT_SETTINGS = { graceMs: 10 * SECOND, upkeepMs: 15 * SECOND };

const SHARED_REFS = ['main', 'topic', 'topic/a', 'topic/b'].map((name) => `refs/heads/${name}`);
const LEAST_TURNS = 8;

/** Is told what each client is told. `floor` is the log's sequence from before the request. */
export interface Witness {
  readonly sequence: number;
  checkRead(state: LogState, floor: number): void;
  checkVerdict(push: Push, verdict: Verdict, floor: number, isSole: boolean): void;
}

export async function hostRepository({ world, cell, scenario }: Stage): Promise<Hosting> {
  const { timeline } = world;
  const tenant = scenario.tenants[0]?.name ?? '';
  const hosting: Hosting = { world, cell, repository: { tenant, id: 0 }, contents: new Map() };
  // A day ago, so that its upkeep is due.
  const record = await new Service(hosting, 'git.0').run((cell) =>
    createHosted(
      { ...cell, clock: { ...cell.clock, now: () => timeline.now - DAY_MS } },
      tenant,
      { name: 'app' },
      'app',
    ),
  );
  return { ...hosting, repository: { tenant, id: record?.id ?? 0 } };
}

/** Returns how to ask what its actors have yet to do. */
export function startPushing(hosting: Hosting, witness: Witness): () => string[] {
  const { world } = hosting;
  const { dice, faults, timeline } = world;
  const instances = new Instances(hosting);

  async function read(): Promise<LogState | undefined> {
    const floor = witness.sequence;
    const state = await instances.any().read();
    if (state) witness.checkRead(state, floor);
    return state;
  }

  async function push(name: string, seen: string[]): Promise<void> {
    const state = await read();
    if (!state) return;
    seen.push(...state.refs.values().take(SHARED_REFS.length));
    const request = drawPush(dice, name, state, seen.slice(-20));
    for (let isSole = true; ; await timeline.sleep(dice.spread(10, 3 * SECOND))) {
      const floor = witness.sequence;
      const verdict = await instances.any().push(request);
      if (verdict) witness.checkVerdict(request, verdict, floor, isSole);
      if (verdict && verdict.kind !== 'outdated') return;
      isSole &&= verdict !== undefined;
    }
  }

  const busy = new Set<string>();
  function keepDoing(name: string, longestPauseMs: number, act: () => Promise<unknown>): void {
    busy.add(name);
    world.spawn(name, async () => {
      for (let turn = 0; turn < LEAST_TURNS || !faults.over; turn++) {
        await timeline.sleep(dice.spread(5, longestPauseMs));
        await act();
      }
      busy.delete(name);
    });
  }

  for (let person = dice.between(2, 8); person > 0; person--) {
    const seen: string[] = [];
    keepDoing(`person-${person}`, 60 * SECOND, () => push(`person-${person}`, seen));
  }
  keepDoing('compaction', 90 * SECOND, () => instances.any().compact());
  keepDoing('collection', 90 * SECOND, () => instances.any().collect());
  keepDoing('fences', 120 * SECOND, () =>
    instances.any().run((cell) => appendFence(cell, hosting.repository)),
  );
  return () => Array.from(busy, (name) => `${name} is still busy`);
}

/** `seen` are commits that refs have had, which a push may restore without a pack. */
function drawPush(dice: Dice, person: string, { refs }: LogState, seen: string[]): Push {
  const names = dice.chance(0.04)
    ? Array.from({ length: 40 }, (_, n) => `refs/tags/v${n}`)
    : dice.shuffled([`refs/heads/${person}`, ...SHARED_REFS]).slice(0, dice.between(1, 3));
  const commits: string[] = [];
  const updates = names.map((ref) => {
    const before = refs.get(ref) ?? NO_OBJECT;
    if (dice.chance(0.15)) return { ref, before, after: NO_OBJECT };
    if (seen.length > 0 && dice.chance(0.3)) return { ref, before, after: dice.pick(seen) };
    const after = dice.hex(40);
    commits.push(after);
    return { ref, before, after };
  });
  return { id: dice.hex(16), updates, commits, atomic: dice.chance(0.3), options: [] };
}

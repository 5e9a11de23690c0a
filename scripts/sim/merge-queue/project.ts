/**
 * Pull requests, commits and CI for the real merge queue to work on, without git or runners. A commit is a set of
 * changes, and a run fails if its commit holds a bad one.
 */
import type { CheckResult, Verdict } from '../../../cells/pulls/queue/decisions/facts.ts';
import type { Built, Entry, Group, Notice, Removal } from '../../../cells/pulls/queue/decisions/queue.ts';
import type { Request } from '../../../cells/pulls/queue/decisions/requests.ts';
import type { Dice } from '../core/dice.ts';
import type { Timeline } from '../core/timeline.ts';

export const BASE = 'main';
export const BASE_REF = `refs/heads/${BASE}`;

export interface Change {
  number: number;
  head: string;
  /** What it does to every run whose commit holds it. */
  flaw?: 'fails' | 'hangs';
  /** Two changes to one file conflict. */
  file?: string;
  /** The number of a change whose flaw it takes away. */
  repairs?: number;
  state: 'open' | 'unapproved' | 'closed' | 'merged';
  removals: Removal[];
}

export interface Commit {
  parent?: string;
  /** What it adds to its parent. A direct push adds none. */
  entry?: Entry;
  changes: Change[];
}

export interface Run {
  sha: string;
  state: 'pending' | 'passed' | 'failed' | 'cancelled';
}

const FAILURE: Removal = { reason: 'checks-failed', message: 'The check "ci.yml / test" failed.' };

export class Project {
  readonly changes = new Map<number, Change>();
  readonly commits = new Map<string, Commit>();
  /** By the branch of a group. */
  readonly runs = new Map<string, Run>();
  onRunEnded = (): void => {};
  readonly #unwanted = new Set<string>();
  readonly #removals = new Set<number>();
  readonly #dice: Dice;
  readonly #timeline: Timeline;
  readonly #runMs: () => number;

  constructor(dice: Dice, timeline: Timeline, runMs: () => number) {
    this.#dice = dice;
    this.#timeline = timeline;
    this.#runMs = runMs;
  }

  get running(): number {
    return [...this.runs.values()].filter(({ state }) => state === 'pending').length;
  }

  open(traits: Pick<Change, 'flaw' | 'file' | 'repairs'> = {}): Change {
    const number = this.changes.size + 1;
    const change: Change = { ...traits, number, head: this.#dice.hex(40), state: 'open', removals: [] };
    this.changes.set(number, change);
    return change;
  }

  requestFor(change: Change, urgent = false): Request {
    return {
      number: change.number,
      title: `Change ${change.number}`,
      author: 'ada',
      head: { ref: headRefOf(change), sha: change.head },
      method: 'squash',
      by: { kind: 'user', id: 'ada', login: 'ada' },
      urgent,
      enqueuedAt: this.#timeline.now,
    };
  }

  changesIn(sha: string | undefined): Change[] {
    return this.commits.get(sha ?? '')?.changes ?? [];
  }

  commit(parent?: string, entry?: Entry): string {
    const [sha, added] = [this.#dice.hex(40), entry && this.changes.get(entry.number)];
    this.commits.set(sha, { parent, entry, changes: this.changesIn(parent).concat(added ?? []) });
    return sha;
  }

  merge(entry: Entry, onto: string): Built {
    const { file } = this.changes.get(entry.number) ?? {};
    return file && this.changesIn(onto).some((other) => other.file === file && other.number !== entry.number)
      ? { onto, obstacle: { reason: 'conflict', message: `It conflicts in ${file}.` } }
      : { onto, commit: this.commit(onto, entry) };
  }

  judge({ number }: Entry): Verdict {
    const state = this.changes.get(number)?.state;
    if (state === 'open') return { version: state };
    return {
      removal: {
        reason: state === 'unapproved' ? 'requirements-unmet' : 'closed',
        message: `It is ${state}.`,
      },
    };
  }

  resultOf({ branch }: Group): CheckResult {
    const state = this.runs.get(branch)?.state ?? 'pending';
    return state === 'pending' || state === 'passed' ? { state } : { state: 'failed', removal: FAILURE };
  }

  deliver(notice: Notice): void {
    if (notice.kind === 'checks-requested') this.#start(notice.group);
    if (notice.kind === 'runs-unwanted') this.#cancel(notice.group);
    const change = 'entry' in notice && this.changes.get(notice.entry.number);
    if (change && notice.kind === 'merged') change.state = 'merged';
    if (change && notice.kind === 'removed' && !this.#removals.has(notice.entry.id)) {
      this.#removals.add(notice.entry.id);
      change.removals.push(notice.removal);
    }
  }

  #start({ branch, sha }: Group): void {
    if (this.runs.has(branch) || this.#unwanted.has(branch)) return;
    const run: Run = { sha, state: 'pending' };
    this.runs.set(branch, run);
    const changes = this.changesIn(sha);
    const repaired = new Set(changes.map(({ repairs }) => repairs));
    const flaws = changes.flatMap(({ number, flaw }) => (flaw && !repaired.has(number) ? flaw : []));
    if (flaws.includes('hangs')) return;
    this.#timeline.after(this.#runMs(), () => {
      if (run.state !== 'pending') return;
      run.state = flaws.length > 0 ? 'failed' : 'passed';
      this.onRunEnded();
    });
  }

  #cancel({ branch }: Group): void {
    this.#unwanted.add(branch);
    const run = this.runs.get(branch);
    if (run?.state === 'pending') run.state = 'cancelled';
  }
}

export const headRefOf = ({ number }: Change): string => `refs/heads/change-${number}`;

/** The real merge queue on a `Project`, with its item and the refs in memory and nothing that fails. */
import { judge } from '../../../cells/git/log/judge.ts';
import { RefMap } from '../../../cells/git/log/ref-map.ts';
import { emptyQueue, type Queue, type QueueSettings } from '../../../cells/pulls/queue/decisions/queue.ts';
import { withRequest } from '../../../cells/pulls/queue/decisions/requests.ts';
import { advance } from '../../../cells/pulls/queue/worker/advance.ts';
import type { QueueHost } from '../../../cells/pulls/queue/worker/host.ts';
import { NO_OBJECT } from '../../../protocol/git/refs.ts';
import type { Dice } from '../core/dice.ts';
import { Timeline } from '../core/timeline.ts';
import { BASE, BASE_REF, type Change, headRefOf, Project } from './project.ts';

export class InMemoryQueue {
  readonly timeline = new Timeline();
  readonly project: Project;
  readonly host: QueueHost;
  queue: Queue = emptyQueue(BASE);
  refs = new RefMap();

  constructor(dice: Dice, settings: QueueSettings, runMs: () => number) {
    const project = new Project(dice, this.timeline, runMs);
    this.project = project;
    this.setRef(BASE_REF, project.commit());
    this.host = {
      cell: 'one',
      settings,
      clock: { now: () => this.timeline.now },
      random: (count) => dice.bytes(count),
      store: {
        read: async () => this.queue,
        change: async (decide) => {
          this.queue = decide(this.queue);
          return this.queue;
        },
        rest: async () => {},
      },
      snapshot: async () => ({
        refs: this.refs,
        checks: [],
        judge: async (entry) => project.judge(entry),
        resultOf: async (group) => project.resultOf(group),
        async [Symbol.asyncDispose]() {},
      }),
      push: async (make) => {
        const wanted = await make(async (entry, onto) => project.merge(entry, onto));
        const { updates, refusals } = judge(
          this.refs,
          { updates: wanted, atomic: true, refusals: new Map() },
          Infinity,
        );
        this.refs = this.refs.with(updates);
        return refusals.values().next().value;
      },
      deliver: async (notice) => project.deliver(notice),
    };
  }

  setRef(ref: string, after: string): void {
    this.refs = this.refs.with([{ ref, before: this.refs.get(ref) ?? NO_OBJECT, after }]);
  }

  enqueue(change: Change, urgent = false): void {
    this.setRef(headRefOf(change), change.head);
    this.queue = withRequest(this.queue, this.project.requestFor(change, urgent));
  }

  /** Lets time pass until a run ends or `mostMs` is over, and then advances the queue. */
  async wait(mostMs = this.host.settings.timeoutMs): Promise<void> {
    let isOver = false;
    this.project.onRunEnded = () => {
      isOver = true;
    };
    this.timeline.after(mostMs, this.project.onRunEnded);
    await this.timeline.runUntil(() => isOver);
    await advance(this.host);
  }

  async drain(): Promise<void> {
    await advance(this.host);
    while (this.queue.entries.length > 0) await this.wait();
  }
}

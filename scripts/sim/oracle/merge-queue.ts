/** Watches the ref log's entries and the runs of a merge queue. It takes from the queue's item only which entries exist. */
import { GIT_LOG, Entry as LogEntry, pushesIn } from '../../../cells/git/log/entry.ts';
import { jsonIn } from '../../../cells/platform/store/item.ts';
import { Queue } from '../../../cells/pulls/queue/decisions/queue.ts';
import { MERGE_QUEUE } from '../../../cells/pulls/queue/worker/store.ts';
import { isQueueBranch } from '../../../protocol/git/events.ts';
import { NO_OBJECT, type RefUpdate } from '../../../protocol/git/refs.ts';
import { BASE_REF, type Change } from '../merge-queue/project.ts';
import type { Queueing } from '../workload/queue-host.ts';
import { BY_A_PERSON } from '../workload/queueing.ts';

export class MergeQueueOracle {
  readonly #queueing: Queueing;
  readonly #refs = new Map<string, string>();
  /** Both hold the ids of entries. */
  readonly #withdrawn = new Set<number>();
  readonly #landedEntries = new Set<number>();
  /** By the id of each entry that has ever been queued. */
  readonly #numbers = new Map<number, number>();
  readonly #landed = new Set<number>();
  #sequence = 0;
  #queue?: Queue;

  constructor(queueing: Queueing) {
    this.#queueing = queueing;
    queueing.world.listen((fact) => {
      if (fact.kind === 'second') this.#checkRunsAndBlame();
      if (fact.kind !== 'write' || !fact.item) return;
      if (fact.pk.startsWith(`${GIT_LOG.name}#`)) this.#logged(LogEntry.parse(JSON.parse(jsonIn(fact.item))));
      if (fact.pk.startsWith(`${MERGE_QUEUE.name}#`))
        this.#stored(Queue.parse(JSON.parse(jsonIn(fact.item))));
    });
  }

  get merges(): number {
    return this.#landed.size;
  }

  withdrawn(entry: number): void {
    this.#withdrawn.add(entry);
    if (this.#landedEntries.has(entry))
      this.#fail('only-tested', `entry ${entry} was taken out after it had landed`);
  }

  /** What the queue has yet to do. */
  pending(): string[] {
    const { project } = this.#queueing;
    const entries = Map.groupBy(this.#numbers.values(), (number) => number);
    const untold = [...project.changes.values()].filter(
      ({ number, state, removals }) =>
        removals.length + Number(state === 'merged') !== (entries.get(number)?.length ?? 0),
    );
    return [
      ...(this.#queue?.entries ?? []).map(({ number }) => `#${number} is still queued`),
      ...untold.map(({ number }) => `#${number} has not been told once how each of its entries ended`),
      ...[...this.#landed]
        .filter((number) => project.changes.get(number)?.state !== 'merged')
        .map((number) => `#${number} has landed, and is not merged`),
      ...[...this.#refs.keys()].filter(isQueueBranch).map((ref) => `${ref} still exists`),
      ...(project.running > 0 ? ['a run goes on that nothing waits for'] : []),
      ...(this.#queue?.dueAt === undefined ? [] : ['the queue is still due']),
    ];
  }

  #stored(queue: Queue): void {
    if (queue.serial !== this.#queue?.serial) this.#queueing.world.tell({ kind: 'queue-advanced' });
    this.#queue = queue;
    for (const { id, number } of queue.entries) this.#numbers.set(id, number);
  }

  #logged(entry: LogEntry): void {
    if (entry.sequence <= this.#sequence) return;
    this.#sequence = entry.sequence;
    for (const { id, detail } of pushesIn(entry)) {
      // No push here has so many refs that they are stored apart.
      for (const update of 'updates' in detail ? detail.updates : []) {
        if (update.ref === BASE_REF && !id.startsWith(BY_A_PERSON)) this.#baseMoved(update);
        if (update.after === NO_OBJECT) this.#refs.delete(update.ref);
        else this.#refs.set(update.ref, update.after);
      }
    }
  }

  #baseMoved({ before, after }: RefUpdate): void {
    const { commits, runs } = this.#queueing.project;
    if (![...runs.values()].some(({ sha, state }) => sha === after && state === 'passed'))
      this.#fail('only-tested', `the base moved to ${after}, on which no run has passed`);
    for (let sha = after; sha !== before; ) {
      const { entry, parent } = commits.get(sha) ?? {};
      if (!entry || !parent) {
        this.#fail('only-tested', `the move of the base to ${after} was no fast-forward`);
        return;
      }
      if (this.#withdrawn.has(entry.id) || this.#refs.get(entry.head.ref) !== entry.head.sha)
        this.#fail('only-tested', `#${entry.number} landed after it was taken out, or pushed to`);
      if (this.#landed.has(entry.number)) this.#fail('lands-once', `#${entry.number} landed twice`);
      this.#landed.add(entry.number);
      this.#landedEntries.add(entry.id);
      sha = parent;
    }
  }

  #checkRunsAndBlame(): void {
    const { project, settings } = this.#queueing;
    if (project.running > settings.runs)
      this.#fail('run-limit', `${project.running} runs go on, of at most ${settings.runs}`);
    for (const change of project.changes.values()) {
      if (change.state === 'merged' && !this.#landed.has(change.number))
        this.#fail('lands-once', `#${change.number} is said to be merged, and never landed`);
      const unjust = change.removals.find(({ reason }) => !this.#deserves(change, reason));
      if (unjust)
        this.#fail(
          'blame',
          `#${change.number} was removed for "${unjust.reason}", through no fault of its own`,
        );
    }
  }

  #deserves({ flaw, file }: Change, reason: string): boolean {
    const { changes } = this.#queueing.project;
    if (reason === 'checks-failed') return flaw === 'fails';
    if (reason === 'timed-out') return flaw === 'hangs';
    if (reason === 'conflict')
      return file !== undefined && [...this.#landed].some((other) => changes.get(other)?.file === file);
    return reason !== 'unmergeable' && reason !== 'base-broken';
  }

  #fail(rule: string, message: string): void {
    this.#queueing.world.violate(rule, message);
  }
}

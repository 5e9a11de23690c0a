/** All that a queue needs of the world. The git service, the simulator and the benchmark each provide it. */
import type { RefUpdate } from '../../../../protocol/git/refs.ts';
import type { Clock, Random } from '../../../platform/runtime/host.ts';
import type { CheckResult, Verdict } from '../decisions/facts.ts';
import type { Built, Entry, Group, Notice, Queue, QueueSettings } from '../decisions/queue.ts';

export interface QueueStore {
  /** Nothing if there is no queue, or if it is now another cell's to advance. */
  read(): Promise<Queue | undefined>;
  /** As `Table.change`. The queue is due again soon afterwards. */
  change(decide: (queue: Queue) => Queue): Promise<Queue>;
  /** It has nothing left to do, and need not be due any more. */
  rest(queue: Queue): Promise<void>;
}

/** The repository at one moment. */
export interface Snapshot extends AsyncDisposable {
  refs: { get(ref: string): string | undefined; keys(prefix: string): Iterable<string> };
  /** The names that the rules require. */
  checks: string[];
  /** It may trust an entry whose `judged` is still the present version. */
  judge(entry: Entry): Promise<Verdict>;
  resultOf(group: Group): Promise<CheckResult>;
}

export type Merge = (entry: Entry, onto: string) => Promise<Built>;

export interface QueueHost {
  cell: string;
  settings: QueueSettings;
  clock: Pick<Clock, 'now'>;
  random: Random;
  store: QueueStore;
  snapshot(queue: Queue): Promise<Snapshot>;
  /** One atomic push, of the commits that `make` merges. Returns why it was refused, if it was. */
  push(make: (merge: Merge) => Promise<RefUpdate[]>): Promise<string | undefined>;
  /** Safe to repeat, also after later ones. `serial` grows with each notice of a queue. */
  deliver(notice: Notice, serial: number): Promise<void>;
}

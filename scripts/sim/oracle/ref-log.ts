/** What the oracle knows of a repository: its own sum of the entries that the table has committed. */
import { gunzipSync } from 'node:zlib';
import { repositoryFolder, uploadsFolder } from '../../../cells/git/core/bucket.ts';
import { Consumer, Entry, GIT_LOG, type LoggedPush, PushDetail } from '../../../cells/git/log/entry.ts';
import type { Verdict } from '../../../cells/git/log/judge.ts';
import type { LogState } from '../../../cells/git/log/state.ts';
import { queueName } from '../../../cells/platform/config/topology.ts';
import { jsonIn } from '../../../cells/platform/store/item.ts';
import { NO_OBJECT, type RefUpdate } from '../../../protocol/git/refs.ts';
import type { Hosting, Push } from '../workload/git-service.ts';
import type { Witness } from '../workload/pushing.ts';

export class RefLogOracle implements Witness {
  readonly #hosting: Hosting;
  readonly #refs = new Map<string, string>();
  /** The refs after each entry, and the entry's id. */
  readonly #entries = [{ id: '', refs: '' }];
  readonly #pushes = new Map<string, { sequence: number; updates: RefUpdate[] }>();
  readonly #packs = new Set<string>();
  /** Those whose only request was told that it changed nothing. */
  readonly #refused = new Set<string>();
  #checkpoint?: string;

  constructor(hosting: Hosting) {
    this.#hosting = hosting;
    hosting.world.listen((fact) => {
      if (fact.kind === 'second') this.#checkPacks();
      if (fact.kind === 'write' && fact.pk.startsWith(`${GIT_LOG.name}#`) && fact.item) {
        this.#written(Entry.parse(JSON.parse(jsonIn(fact.item))));
      }
    });
  }

  get pushes(): number {
    return this.#pushes.size;
  }

  get sequence(): number {
    return this.#entries.length - 1;
  }

  /** `floor` is the sequence from before the read began. */
  checkRead({ sequence, refs }: LogState, floor: number): void {
    if (sequence < floor)
      this.#fail('fresh-reads', `a read gave entry ${sequence}, after ${floor} had committed`);
    if (textOf(refs) !== this.#entries[sequence]?.refs)
      this.#fail('fresh-reads', `a read gave other refs than entry ${sequence} has`);
  }

  /** `isSole` unless an earlier request of the push went unanswered, and so may commit after `floor`. */
  checkVerdict({ id, updates, atomic }: Push, verdict: Verdict, floor: number, isSole: boolean): void {
    const logged = this.#pushes.get(id);
    if (verdict.kind === 'outdated' || verdict.kind === 'unchanged') {
      if (logged && (isSole || logged.sequence <= floor))
        this.#fail('acknowledged', `push ${id} was refused, and is in entry ${logged.sequence}`);
      if (verdict.kind === 'unchanged' && isSole) this.#refused.add(id);
      return;
    }
    if (logged?.sequence !== verdict.sequence) {
      this.#fail('acknowledged', `push ${id} was acknowledged, and is not in entry ${verdict.sequence}`);
    } else if (verdict.kind === 'committed') {
      const told = updates.filter(({ ref, before, after }) => before !== after && !verdict.refusals.has(ref));
      const isWhole = !atomic || verdict.refusals.size === 0;
      if (!isWhole || JSON.stringify(told) !== JSON.stringify(logged.updates)) {
        this.#fail(
          'acknowledged',
          `push ${id} changed other refs than it was told, or a part of an atomic push`,
        );
      }
    }
  }

  /** What the cell has yet to do. */
  pending(): string[] {
    const { cell, repository } = this.#hosting;
    const untold = Consumer.options.flatMap((queue) => {
      const bodies = cell.sqs.queue(queueName(cell.name, queue)).bodies.join();
      return [...this.#pushes.keys()]
        .filter((id) => !bodies.includes(id))
        .map((id) => `${queue} has not heard of push ${id}`);
    });
    const folder = `git/${uploadsFolder(repository)}`;
    const uploads = cell.s3
      .paths()
      .flatMap((path) => (path.startsWith(folder) ? path.slice(folder.length) : []));
    const unneeded = uploads.filter((id) => !this.#packs.has(id) && id !== this.#checkpoint);
    const due = cell.dynamodb
      .items()
      .filter(({ pk, dueAt }) => dueAt && pk?.S?.startsWith(`${GIT_LOG.name}#`));
    return [
      ...untold,
      ...unneeded.map((id) => `upload ${id} is still stored`),
      ...due.map(({ sk }) => `entry ${sk?.S} is still due`),
    ];
  }

  #written({ sequence, id, change }: Entry): void {
    const earlier = this.#entries[sequence];
    if (earlier?.id === id) return;
    if (sequence !== this.#entries.length)
      this.#fail('acknowledged', `entry ${sequence} was written after ${this.sequence}`);
    if (change.kind === 'pushes') for (const push of change.pushes) this.#pushed(push, sequence);
    if (change.kind === 'compaction') {
      for (const removed of change.removed) this.#packs.delete(removed);
      for (const added of change.added) this.#packs.add(added.id);
      this.#checkpoint = change.checkpoint;
    }
    this.#entries.push({ id, refs: textOf(this.#refs) });
    this.#checkPacks();
  }

  #pushed({ id, pack, detail }: LoggedPush, sequence: number): void {
    const { updates } = 'sha256' in detail ? this.#storedDetail(detail.sha256) : detail;
    if (this.#pushes.has(id)) this.#fail('acknowledged', `push ${id} committed twice`);
    if (this.#refused.has(id)) this.#fail('acknowledged', `push ${id} committed after it was refused`);
    this.#pushes.set(id, { sequence, updates });
    if (pack) this.#packs.add(pack.id);
    for (const { ref, before, after } of updates) {
      if ((this.#refs.get(ref) ?? NO_OBJECT) !== before)
        this.#fail('one-winner', `push ${id} moved ${ref} from a value that it had lost`);
      if (after === NO_OBJECT) this.#refs.delete(ref);
      else this.#refs.set(ref, after);
    }
    const clash = this.#refs.keys().find((ref) => this.#refs.has(ref.slice(0, ref.lastIndexOf('/'))));
    if (clash) this.#fail('one-winner', `${clash} exists beside a ref with the name of its folder`);
  }

  #storedDetail(hash: string): PushDetail {
    const { cell, repository } = this.#hosting;
    const blob = cell.s3.read(`git/${repositoryFolder(repository)}updates/${hash}`) ?? Buffer.of();
    return PushDetail.parse(JSON.parse(gunzipSync(blob).toString()));
  }

  #checkPacks(): void {
    const { cell, repository, contents } = this.#hosting;
    const needed = [...this.#packs, ...(this.#checkpoint ? [this.#checkpoint] : [])];
    const gone = needed.find((id) => !cell.s3.read(`git/${uploadsFolder(repository)}${id}`));
    if (gone) this.#fail('packs', `the log needs upload ${gone}, which is gone`);
    const commits = new Set([...this.#packs].flatMap((id) => contents.get(id) ?? []));
    const [ref] = this.#refs.entries().find(([, commit]) => !commits.has(commit)) ?? [];
    if (ref) this.#fail('packs', `${ref} points at a commit that is in no pack`);
  }

  #fail(rule: string, message: string): void {
    this.#hosting.world.violate(rule, message);
  }
}

function textOf(refs: ReadonlyMap<string, string>): string {
  return Array.from(refs, ([name, value]) => `${name} ${value}`)
    .sort()
    .join();
}

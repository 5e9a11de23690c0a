/**
 * Moves one queue on until it has to wait. Each step reads the queue and then the world, and makes one write. So a crash
 * between any two loses nothing, and several instances may do this at once.
 */

import pMap, { pMapSkip } from 'p-map';
import { NO_OBJECT } from '../../../../protocol/git/refs.ts';
import { MISSING_OBJECTS } from '../../../git/log/ref-names.ts';
import { FAN_OUT } from '../../../platform/runtime/batches.ts';
import { decide } from '../decisions/decide.ts';
import { withoutEntry } from '../decisions/edits.ts';
import type { Facts } from '../decisions/facts.ts';
import { landingPush } from '../decisions/landing.ts';
import { type Build, type Plan, planOf, withBuild } from '../decisions/plan.ts';
import { batchOf, type Group, landingGroup, NO_ENTRY, type Queue, refOf } from '../decisions/queue.ts';
import { newBranch, strayRefs } from './branches.ts';
import type { Merge, QueueHost, Snapshot } from './host.ts';

export async function advance(host: QueueHost, signal?: AbortSignal): Promise<void> {
  while ((await step(host)) === 'go-on') signal?.throwIfAborted();
}

async function step(host: QueueHost): Promise<'go-on' | 'wait'> {
  const queue = await host.store.read();
  if (!queue) return 'wait';
  if (queue.outbox.length > 0) {
    await sendOutbox(host, queue);
    return 'go-on';
  }

  await using snapshot = await host.snapshot(queue);
  const facts = await factsOf(host, snapshot, queue);
  const decided = decide(queue, facts, host.settings);
  if (!isSame(decided, queue)) {
    // The facts may be older than what another instance has written since.
    await host.store.change((latest) => (isSame(latest, queue) ? decided : latest));
    return 'go-on';
  }

  const landing = landingGroup(queue);
  if (landing) {
    const refusal = await host.push(async () => landingPush(queue, landing, facts));
    // A push is refused when another has come first, and that one's message brings the next step.
    return refusal === undefined ? 'go-on' : 'wait';
  }

  const plan = planOf(queue, host.settings);
  if (plan) {
    await createGroups(host, queue, plan);
    return 'go-on';
  }
  if (await deleteStrayBranches(host, queue, snapshot)) await host.store.rest(queue);
  return 'wait';
}

/** As they would be stored, where a field that is undefined is absent. */
function isSame(a: Queue, b: Queue): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

export async function sendOutbox(host: QueueHost, { outbox }: Queue): Promise<void> {
  for (const { notice, serial } of outbox) await host.deliver(notice, serial);
  const last = outbox.at(-1)?.serial ?? 0;
  await host.store.change((queue) => {
    const unsent = queue.outbox.filter(({ serial }) => serial > last);
    return unsent.length < queue.outbox.length ? { ...queue, outbox: unsent } : queue;
  });
}

async function factsOf(host: QueueHost, snapshot: Snapshot, queue: Queue): Promise<Facts> {
  const { refs, checks } = snapshot;
  const now = host.clock.now();
  const resultOf = async (group: Group) =>
    group.failure || refs.get(refOf(group)) !== group.sha
      ? pMapSkip
      : ([group.branch, await snapshot.resultOf(group)] as const);
  const verdicts = await pMap(
    queue.entries,
    async (entry) => [entry.id, await snapshot.judge(entry)] as const,
    FAN_OUT,
  );
  const results = await pMap(queue.groups, resultOf, FAN_OUT);
  return { now, cell: host.cell, refs, checks, verdicts: new Map(verdicts), results: new Map(results) };
}

/** The groups are stored before their branches are pushed, so that of two instances only one pushes. */
async function createGroups(host: QueueHost, planned: Queue, plan: Plan): Promise<void> {
  let created: Group[] = [];
  const refusal = await host.push(async (merge) => {
    const build = await buildOf(host, planned, plan, merge);
    const { groups } = await host.store.change((queue) => withBuild(queue, build));
    created = build.groups.filter(({ branch }) => groups.some((group) => group.branch === branch));
    return created.map((group) => ({ ref: refOf(group), before: NO_OBJECT, after: group.sha }));
  });
  // A group may need commits that another instance has yet to push. One that gets no branch is made anew later.
  if (refusal === undefined || refusal.startsWith(MISSING_OBJECTS)) return;

  // Such as for the tenant's quota. Trying again would end in the same way.
  const removal = {
    reason: 'unmergeable',
    message: `Its merge group could not be stored: ${refusal}.`,
  } as const;
  await host.store.change((queue) => {
    const group = queue.groups.find(({ branch }) => branch === created[0]?.branch);
    const [entry] = group ? batchOf(queue, group) : [];
    return entry ? withoutEntry(queue, entry, removal, host.clock.now()) : queue;
  });
}

async function buildOf(
  host: QueueHost,
  planned: Queue,
  { base, onto, batches, baseTestFor }: Plan,
  merge: Merge,
): Promise<Build> {
  const built: Build['built'] = new Map();
  const ends: Pick<Group, 'branch' | 'sha' | 'last'>[] = [];
  if (baseTestFor)
    ends.push({ branch: newBranch(planned, baseTestFor.number, host.random), sha: base, last: NO_ENTRY });
  let tip = onto;
  for (const batch of batches) {
    let end: (typeof ends)[number] | undefined;
    for (const entry of batch) {
      const made = entry.built ?? (await merge(entry, tip));
      built.set(entry.id, made);
      if (!made.commit) continue;
      tip = made.commit;
      end = { branch: newBranch(planned, entry.number, host.random), sha: tip, last: entry.id };
    }
    if (end) ends.push(end);
  }
  const createdAt = host.clock.now();
  return { planned, built, groups: ends.map((end) => ({ ...end, base, cell: host.cell, createdAt })) };
}

/** True if there were none. */
async function deleteStrayBranches(host: QueueHost, queue: Queue, { refs }: Snapshot): Promise<boolean> {
  if (strayRefs(queue, refs).length === 0) return true;
  // A group is stored before its branch exists, so only a queue that was read after the refs can disown one.
  const latest = await host.store.read();
  const strays = latest ? strayRefs(latest, refs) : [];
  await host.push(async () =>
    strays.map((ref) => ({ ref, before: refs.get(ref) ?? NO_OBJECT, after: NO_OBJECT })),
  );
  return false;
}

/**
 * Moving the base. The queue and the refs cannot be written together, and an instance may push long after it has
 * decided to. So the group's branch settles a landing: the push that moves the base deletes it, the push that calls
 * the landing off moves it, and both expect it at the group's commit. Only one commits, and the refs show which. Pure.
 */
import { partition } from 'es-toolkit';
import { NO_OBJECT, type RefUpdate } from '../../../../protocol/git/refs.ts';
import { repaired, withEnded, withNotices, withoutEntry, withoutGroups } from './edits.ts';
import type { Facts } from './facts.ts';
import { entriesThrough, type Group, isHeld, type Notice, type Queue, refOf } from './queue.ts';

/** Its entries are judged afresh from now on. */
export function beginLanding(queue: Queue, group: Group): Queue {
  const count = entriesThrough(queue, group).length;
  const entries = queue.entries.map((entry, n) => (n < count ? { ...entry, judged: undefined } : entry));
  return { ...queue, entries, landing: group.branch };
}

/** The one atomic push that settles it. */
export function landingPush(queue: Queue, group: Group, { refs, verdicts, results }: Facts): RefUpdate[] {
  const entries = entriesThrough(queue, group);
  const { base = NO_OBJECT } = queue;
  const mayLand =
    refs.get(refOf(queue)) === base &&
    results.get(group.branch)?.state === 'passed' &&
    entries.every(({ id, head }) => refs.get(head.ref) === head.sha && 'version' in (verdicts.get(id) ?? {}));
  if (!mayLand) return [{ ref: refOf(group), before: group.sha, after: base }];

  // An update that changes nothing still has the push refused if its ref has moved.
  const heads = entries.map(({ head }) => ({ ref: head.ref, before: head.sha, after: head.sha }));
  return [
    { ref: refOf(queue), before: base, after: group.sha },
    { ref: refOf(group), before: group.sha, after: NO_OBJECT },
    ...heads,
  ];
}

export function settleLanding(queue: Queue, group: Group, { refs, now }: Facts): Queue {
  const tip = refs.get(refOf(group));
  if (tip === group.sha) return queue;
  const settled = { ...queue, landing: undefined };
  if (tip === undefined) return landed(settled, group, now);
  return withoutGroups(settled, (other) => other === group, 'its merge group could no longer land');
}

function landed(queue: Queue, group: Group, now: number): Queue {
  const entries = entriesThrough(queue, group);
  const [held, ending] = partition(entries, isHeld);
  const groupCount = queue.groups.indexOf(group) + 1;
  let next = withNotices(
    {
      ...queue,
      base: group.sha,
      baseHealth: undefined,
      entries: [...held, ...queue.entries.slice(entries.length)],
      groups: queue.groups.slice(groupCount),
    },
    queue.groups
      .slice(0, groupCount)
      .map((group): Notice => ({ kind: 'destroyed', group, reason: 'merged' })),
  );
  for (const entry of ending) {
    const { commit, obstacle } = entry.built ?? {};
    if (obstacle) next = withoutEntry(next, entry, obstacle, now);
    if (!commit) continue;
    const message = `It was merged into ${queue.branch} as ${commit.slice(0, 12)}.`;
    next = withNotices(next, [{ kind: 'merged', entry, commit }]);
    next = withEnded(next, entry, { reason: 'merged', message, endedAt: now });
  }
  return repaired(next, `${queue.branch} was repaired, and entries ahead of it are tested again`);
}

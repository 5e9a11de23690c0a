/** The names of a queue's branches, which have GitHub's form since workflows and other services look for it. */
import type { Random } from '../../../platform/runtime/host.ts';
import { type Queue, refOf } from '../decisions/queue.ts';
import type { Snapshot } from './host.ts';

const prefixOf = ({ branch }: Queue): string => `gh-readonly-queue/${branch}/pr-`;

/** GitHub's ends in the id of a commit. Ours is random, so that no group ever inherits another's runs. */
export function newBranch(queue: Queue, number: number, random: Random): string {
  return `${prefixOf(queue)}${number}-${Buffer.from(random(20)).toString('hex')}`;
}

/** The refs that belong to the queue, and to none of its groups. */
export function strayRefs(queue: Queue, refs: Snapshot['refs']): string[] {
  const prefix = refOf({ branch: prefixOf(queue) });
  const wanted = new Set(queue.groups.map(refOf));
  // With a further slash it is the queue's of another base, such as `main/pr-7`.
  return [...refs.keys(prefix)].filter((ref) => !wanted.has(ref) && !ref.includes('/', prefix.length));
}

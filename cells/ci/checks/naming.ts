/** How checks are named, and what a name says. Pure. */
import type { LegAddress, Run } from '../runs/run.ts';
import type { Tree } from '../runs/tree.ts';
import { clipBytes, oneLine } from './text.ts';

/**
 * GitHub shows only the App's latest check of each name, so the name tells workflows and events apart. A
 * pull request and a merge queue share theirs, since one required check has to serve both.
 */
export function checkName({ file, event, ref }: Pick<Run, 'file' | 'event' | 'ref'>, job?: string): string {
  const cause = event === 'push' && ref.startsWith('refs/tags/') ? 'tag' : event;
  const suffix = event === 'pull_request' || event === 'merge_group' ? '' : ` (${cause})`;
  return `${shortName(file)}${job === undefined ? '' : ` / ${clipBytes(oneLine(job), 120)}`}${suffix}`;
}

export function shortName(file: string): string {
  return clipBytes(oneLine(file.slice(file.lastIndexOf('/') + 1)), 60);
}

/** For a job whose name another job has taken. */
export function withPlace(name: string, place: string): string {
  return `${name} [${clipBytes(place, 40)}]`;
}

/** The job's key, and its place in each matrix around it unless that is the first. */
export function placeOf(tree: Tree, address: LegAddress): string {
  const legsTo = ({ node, leg }: LegAddress): number[] => {
    const { parent } = tree.node(node);
    return parent ? [...legsTo(parent), leg + 1] : [];
  };
  const [{ key }, legs] = [tree.node(address.node), legsTo(address)];
  return legs.some((leg) => leg > 1) ? `${legs.join('.')} of ${key}` : key;
}

/** The events besides `pull_request` and `merge_group` whose runs are about a change. */
const CHANGE_SUFFIX = / \((push|pull_request_(?:target|review|review_comment))\)(?: \[[^\]]*\])?$/;

/**
 * Whether a workflow's run for that event can have a check of that name. The name's ending alone says which event it
 * is of, so that no job can be named to pass for another event's.
 */
export function isNameOf({ file, event }: Pick<Run, 'file' | 'event'>, name: string): boolean {
  const named = CHANGE_SUFFIX.exec(name)?.[1];
  const isOfEvent = named ? event === named : event === 'pull_request' || event === 'merge_group';
  const stem = shortName(file);
  return isOfEvent && (name.startsWith(`${stem} / `) || name === (named ? `${stem} (${named})` : stem));
}

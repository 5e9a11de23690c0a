/** `waggle why` for a pull request: its place in the merge queue, or else what keeps it from merging. */
import { getQueueEntry, type QueueEntry } from '../../../protocol/pulls/merge-queue.ts';
import { getRequirements } from '../../../protocol/pulls/requirements.ts';
import { duration, moment } from '../../display/text.ts';
import { answer } from '../../session/request.ts';
import type { ProjectOptions } from './project.ts';
import { select } from './select.ts';

export async function whyPull(given: string, options: ProjectOptions): Promise<void> {
  const { project, pull } = await select(given, options);
  const { number } = pull;
  const { branch, length, entry, ended } = await project.call(getQueueEntry, { pull_number: number });
  if (entry) {
    const place = `#${number} is at place ${entry.place} of ${length} in the merge queue of ${branch}`;
    const lines = [`${place}${entry.urgent ? ', and is urgent' : ''}.`, ...linesOf(entry)];
    return answer(options, { queued: true, branch, length, ...entry }, lines);
  }

  const state = pull.merged || ended?.reason === 'merged' ? 'merged' : pull.state;
  const { blockers, queue } =
    state === 'open'
      ? await project.call(getRequirements, { pull_number: number })
      : { blockers: [], queue: false };
  const next = `Nothing keeps it from ${queue ? 'entering the queue' : 'merging'}: waggle pr merge ${number} --repo ${project.repository.full_name}`;
  answer(options, { queued: false, branch, number, state, ended, blockers }, [
    state === 'open' ? `#${number} is not in a merge queue.` : `#${number} is ${state}.`,
    ...(ended
      ? [`It left the queue at ${moment(ended.endedAt)}. ${ended.message} ${ended.url ?? ''}`.trimEnd()]
      : []),
    ...blockers.map(({ message }) => `It cannot be merged, since ${message}.`),
    ...(state === 'open' && blockers.length === 0 ? [next] : []),
  ]);
}

function linesOf({ waitsFor, group, estimatedAt }: QueueEntry): string[] {
  return [
    waitsFor,
    ...(group?.checks ?? []).map(({ name, state, url = '' }) => `  ${name}: ${state} ${url}`.trimEnd()),
    estimatedAt === undefined
      ? 'There is no estimate of when it will merge.'
      : `By recent runs, the estimate is that it merges in ${duration(estimatedAt - Date.now())}.`,
  ];
}

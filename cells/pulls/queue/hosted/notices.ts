/** Tells pull requests, workflows and webhooks what a queue has decided. */
import type { JsonObject } from '../../../../protocol/core/names.ts';
import { WAGGLE } from '../../../../protocol/git/refs.ts';
import type { RemovalReason } from '../../../../protocol/pulls/merge-queue.ts';
import { cancelRunsOf } from '../../../ci/orchestrator/abandon.ts';
import type { RepositoryRecord } from '../../../repositories/hosted/catalog.ts';
import { raiseEvent } from '../../../sources/hosted/raise.ts';
import { type Change, changePull } from '../../core/change.ts';
import type { MergeContext } from '../../merging/context.ts';
import { recordMerged } from '../../merging/record-merged.ts';
import { type Group, type Notice, refOf } from '../decisions/queue.ts';

/** For the `reason` of the event `dequeued`. */
const GITHUB_REASONS: Record<RemovalReason, string> = {
  'checks-failed': 'CI_FAILURE',
  'check-never-reported': 'CI_FAILURE',
  'timed-out': 'CI_TIMEOUT',
  'base-broken': 'CI_FAILURE',
  conflict: 'MERGE_CONFLICT',
  'new-push': 'UNKNOWN_REMOVAL_REASON',
  'requirements-unmet': 'BRANCH_PROTECTIONS',
  closed: 'MANUAL',
  retargeted: 'MANUAL',
  'queue-removed': 'QUEUE_CLEARED',
  unmergeable: 'INVALID_MERGE_COMMIT',
  requested: 'MANUAL',
};

export async function deliverNotice(
  context: MergeContext,
  repository: RepositoryRecord,
  branch: string,
  notice: Notice,
  serial: number,
): Promise<void> {
  const tell = async (number: number, queued: boolean, change: Omit<Change, 'pull'>) => {
    await changePull(context.cell, repository, number, (pull) => {
      const told = pull.mergeQueue;
      // It may have entered the queue of another base before it is told that it has left this one.
      const isStale =
        told?.branch === branch ? told.serial >= serial : told?.queued && pull.base.branch !== branch;
      return isStale ? undefined : { ...change, pull: { ...pull, mergeQueue: { branch, serial, queued } } };
    });
  };

  switch (notice.kind) {
    case 'enqueued':
      return tell(notice.entry.number, true, {
        by: notice.entry.by,
        events: [{ action: 'enqueued' }],
        timeline: [{ event: 'added_to_merge_queue' }],
      });
    case 'removed': {
      const { reason, message, url } = notice.removal;
      return tell(notice.entry.number, false, {
        by: notice.by,
        events: [{ action: 'dequeued', fields: { reason: GITHUB_REASONS[reason] } }],
        timeline: [
          {
            event: 'removed_from_merge_queue',
            fields: { reason: message, ...(url && { details_url: url }) },
          },
        ],
      });
    }
    case 'merged': {
      const { entry, commit } = notice;
      const base = entry.built && { branch, sha: entry.built.onto };
      await recordMerged(context, repository, entry.number, {
        head: entry.head.sha,
        commit,
        by: entry.by,
        base,
      });
      return tell(entry.number, false, { events: [{ action: 'dequeued', fields: { reason: 'MERGE' } }] });
    }
    case 'checks-requested':
      return raiseGroupEvent(context, repository, branch, notice.group, { action: 'checks_requested' });
    case 'destroyed':
      return raiseGroupEvent(context, repository, branch, notice.group, {
        action: 'destroyed',
        reason: notice.reason,
      });
    case 'runs-unwanted':
      return cancelRunsOf(
        context.cell,
        repository,
        { ref: refOf(notice.group), sha: notice.group.sha },
        notice.why,
      );
  }
}

async function raiseGroupEvent(
  context: MergeContext,
  repository: RepositoryRecord,
  branch: string,
  group: Group,
  fields: { action: string; reason?: string },
): Promise<void> {
  const merge_group = {
    head_sha: group.sha,
    head_ref: refOf(group),
    base_sha: group.base,
    base_ref: refOf({ branch }),
    head_commit: await commitObject(context, repository, group.sha),
  };
  const id = `${group.branch} ${fields.action}`;
  await raiseEvent(context.cell, repository, {
    id,
    event: 'merge_group',
    sender: WAGGLE,
    payload: { ...fields, merge_group },
  });
}

async function commitObject(
  { store, signal }: MergeContext,
  repository: RepositoryRecord,
  id: string,
): Promise<JsonObject> {
  await using copy = await store.open(repository);
  const format = ['%T', '%cI', '%an', '%ae', '%cn', '%ce', '%B'].join('%x00');
  const output = await copy.git(['log', '--max-count=1', `--format=${format}`, id, '--'], { signal });
  const [tree_id = '', timestamp = '', ...rest] = output.toString().split('\0');
  const person = (at: number) => ({ name: rest[at] ?? '', email: rest[at + 1] ?? '' });
  return {
    id,
    tree_id,
    message: rest[4]?.trimEnd() ?? '',
    timestamp,
    author: person(0),
    committer: person(2),
  };
}

/**
 * The merge queue's branches start `merge_group` runs. On GitHub they also start every workflow that runs on pushes to
 * any branch, which doubles the queue's runs and deploys previews of commits that may never land. Here a workflow has to ask.
 */
import { QUEUE_BRANCHES } from '../../../protocol/git/events.ts';
import { rulesFor } from '../../../protocol/git/protection.ts';
import type { Workflow } from '../../../workflow/parse/model.ts';
import { isNameOf } from '../../ci/checks/naming.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';

/** It asks by naming those branches in its filter, or by having a check that the queue's base requires. */
export function wantsQueuePush(repository: RepositoryRecord, ref: string, { file, on }: Workflow): boolean {
  const base = ref.slice(QUEUE_BRANCHES.length, ref.lastIndexOf('/'));
  const required = rulesFor(repository, `refs/heads/${base}`)?.checks ?? [];
  const filter = on.get('push')?.branches;
  return (
    (filter?.ignore === false &&
      filter.patterns.some((pattern) => pattern.startsWith('gh-readonly-queue'))) ||
    required.some((name) => isNameOf({ file, event: 'push' }, name))
  );
}

/** What an event of a hosted repository is to workflows. */
import { NotYetVisible } from '../../../forge/errors.ts';
import { type HostedEvent, isQueueBranch, isTag } from '../../../protocol/git/events.ts';
import type { RefUpdate } from '../../../protocol/git/refs.ts';
import type { AwaitedEvent, Cause } from '../../ci/intake/events.ts';
import { hostedForgeOf } from '../../repositories/forges.ts';
import { hostedWithId, type RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { hostedLocation, whyUnlinked } from '../../repositories/links.ts';
import type { ForgeContext, TaskContext } from '../triggers/context.ts';
import { type Prepared, prepare, prepareAt, type SourceEvent } from '../triggers/prepare.ts';
import { payloadOf } from './payloads.ts';
import { preparePullEvent } from './pull-events.ts';
import { wantsQueuePush } from './queue-branches.ts';

export async function prepareHostedEvent(
  task: TaskContext,
  { id, receivedAt }: AwaitedEvent,
  { repositoryId, report, trigger: event = report.event }: Extract<Cause, { kind: 'hosted' }>,
): Promise<Prepared> {
  const { cell, tenant } = task;
  const record = await hostedWithId(cell, tenant, repositoryId);
  if (!record) return { reason: whyUnlinked({ hosted: repositoryId }) };
  const context = { ...task, forge: await hostedForgeOf(cell, record) };
  const payload = await payloadOf(cell, record, { ...report, at: receivedAt });
  const { sender } = report;
  const source = { id, receivedAt, event, payload, location: hostedLocation(record), actor: sender.login };
  if (event === 'push' && !payload.deleted && !payload.head_commit) return { reason: NO_COMMIT };
  try {
    return await prepareReport(context, record, report, source);
  } catch (error) {
    // The git service is never behind, so waiting would not help.
    if (error instanceof NotYetVisible) return { reason: `the repository no longer has ${error.what}` };
    throw error;
  }
}

function prepareReport(
  context: ForgeContext,
  record: RepositoryRecord,
  report: HostedEvent,
  source: SourceEvent,
): Promise<Prepared> {
  if (report.event.startsWith('pull_request')) return preparePullEvent(context, source);
  if (report.event === 'create') return prepareCreation(context, source, report.update);
  if (report.event !== 'push' || !isQueueBranch(report.update.ref)) return prepare(context, source);
  return prepare(context, {
    ...source,
    only: (workflow) => wantsQueuePush(record, report.update.ref, workflow),
  });
}

const NO_COMMIT = 'the tag leads to no commit';

/** At the commit that the ref was made for, wherever it has moved since. */
async function prepareCreation(
  context: ForgeContext,
  source: SourceEvent,
  { ref, after }: RefUpdate,
): Promise<Prepared> {
  const sha = isTag(ref)
    ? (await context.forge.reader(source.location.repository).commitOf(after))?.sha
    : after;
  return sha ? prepareAt(context, source, { ref, sha }) : { reason: NO_COMMIT };
}

/**
 * What the events of a hosted pull request are to workflows. They are raised only once it is known whether their head
 * merges, and their payloads say so. So unlike GitHub's, they never wait here for a test merge.
 */

import { originOf } from '../../../forge/origin.ts';
import { isKnownAuthor, type Pull, subjectOf } from '../../../forge/payloads.ts';
import { DEFAULT_TYPES } from '../../../workflow/parse/events.ts';
import { mergeRef } from '../triggers/commits.ts';
import type { ForgeContext } from '../triggers/context.ts';
import { ruleOnJobs } from '../triggers/host-events.ts';
import { type Prepared, prepare, prepareAt, type SourceEvent } from '../triggers/prepare.ts';

export async function preparePullEvent(context: ForgeContext, source: SourceEvent): Promise<Prepared> {
  const ruling = ruleOnJobs(context, source);
  if ('reason' in ruling) return ruling;
  const subject = subjectOf(source.event, source.payload);
  if (subject.kind !== 'merge') return prepare(context, source);

  const { pull } = subject;
  const ref = mergeRef(pull);
  const ruled = { ...source, needsApproval: ruling.needsApproval || isFirstProposal(source, pull) };
  if (pull.mergeable && pull.merge_commit_sha)
    return prepareAt(context, ruled, { ref, sha: pull.merge_commit_sha, pull });
  // A workflow that cleans up after a pull request must run even if that never merged.
  if (pull.state === 'closed') return prepareAt(context, ruled, { ref, sha: pull.head.sha, pull });
  if (pull.mergeable === false) return { reason: `pull request #${pull.number} has a merge conflict` };
  // A later push has overtaken this head, and starts the workflows that follow pushes. The others would miss the event.
  const only: SourceEvent['only'] = ({ on }) =>
    source.event !== 'pull_request' ||
    !(on.get('pull_request')?.types ?? DEFAULT_TYPES.get('pull_request'))?.includes('synchronize');
  return prepareAt(context, { ...ruled, only }, { ref, sha: pull.head.sha, pull });
}

/** Only its author pushes to a proposal, so it does not matter who caused the event. */
function isFirstProposal({ location, event, payload }: SourceEvent, pull: Pull): boolean {
  return originOf(location.repository, event, payload).fork !== undefined && !isKnownAuthor(pull);
}

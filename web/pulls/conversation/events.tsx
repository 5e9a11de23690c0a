/** A line of the timeline for each thing that was done to a pull request. */
import {
  Eye,
  GitBranch,
  GitCommitHorizontal,
  GitMerge,
  GitPullRequest,
  GitPullRequestClosed,
  GitPullRequestDraft,
  ListOrdered,
  type LucideIcon,
  Pencil,
  Tag,
  X,
} from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { TimelineEvent } from '../../../protocol/pulls/objects.ts';
import { CommitLink } from '../../code/core/parts.tsx';
import { usePathTo } from '../../code/core/repository.ts';
import { revealed } from '../../code/core/text.ts';
import { Outward } from '../../summary/markdown.tsx';
import { Label, When } from '../core/parts.tsx';
import { usePull } from '../core/pull.ts';

const name = (text = ''): ReactNode => <strong>{revealed(text)}</strong>;
const branch = (text = ''): ReactNode => <code>{revealed(text)}</code>;
const reviewer = ({ requested_reviewer: user, requested_team: team }: TimelineEvent): ReactNode =>
  name(user?.login ?? `team ${team?.name}`);

function Pushed({ verb, event: { before, after } }: { verb: string; event: TimelineEvent }) {
  const [to, { pull, seen }] = [usePathTo(), usePull()];
  return (
    <>
      {verb} {after && <CommitLink sha={after} />}{' '}
      {before && after === seen.head && (
        <Link to={`${to('pull', `${pull.number}`, 'files')}?since=${before}`}>(changes)</Link>
      )}
    </>
  );
}

const KINDS: Record<string, [LucideIcon, (event: TimelineEvent) => ReactNode]> = {
  labeled: [Tag, ({ label }) => <>added {label && <Label label={label} />}</>],
  unlabeled: [Tag, ({ label }) => <>removed {label && <Label label={label} />}</>],
  renamed: [
    Pencil,
    ({ rename }) => (
      <>
        changed the title from {name(rename?.from)} to {name(rename?.to)}
      </>
    ),
  ],
  review_requested: [Eye, (event) => <>asked {reviewer(event)} for a review</>],
  review_request_removed: [Eye, (event) => <>no longer asks {reviewer(event)} for a review</>],
  review_dismissed: [X, () => 'dismissed a review'],
  head_ref_pushed: [GitCommitHorizontal, (event) => <Pushed verb="pushed" event={event} />],
  head_ref_force_pushed: [GitCommitHorizontal, (event) => <Pushed verb="force-pushed" event={event} />],
  head_ref_deleted: [GitBranch, () => 'deleted the branch'],
  base_ref_changed: [
    GitBranch,
    ({ from, to }) => (
      <>
        changed the base from {branch(from)} to {branch(to)}
      </>
    ),
  ],
  convert_to_draft: [GitPullRequestDraft, () => 'made it a draft'],
  ready_for_review: [Eye, () => 'marked it as ready for review'],
  closed: [GitPullRequestClosed, () => 'closed it'],
  reopened: [GitPullRequest, () => 'reopened it'],
  merged: [GitMerge, ({ commit_id }) => <>merged it as {commit_id && <CommitLink sha={commit_id} />}</>],
  auto_merge_enabled: [GitMerge, () => 'turned on auto-merge'],
  auto_merge_disabled: [GitMerge, () => 'turned off auto-merge'],
  added_to_merge_queue: [ListOrdered, () => 'added it to the merge queue'],
  removed_from_merge_queue: [ListOrdered, () => 'removed it from the merge queue'],
};

export function EventLine({ event }: { event: TimelineEvent }) {
  const [Icon, deed] = KINDS[event.event] ?? [GitPullRequest, () => event.event.replaceAll('_', ' ')];
  const why = event.dismissed_review?.dismissal_message ?? event.reason;
  return (
    <div className="event">
      <Icon size={14} />
      <div>
        {name(event.actor.login)} {deed(event)} <When at={event.created_at} />
        {why && (
          <p>
            {revealed(why)} {event.details_url && <Outward href={event.details_url}>Details</Outward>}
          </p>
        )}
      </div>
    </div>
  );
}

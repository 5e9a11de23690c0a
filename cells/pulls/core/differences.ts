/** The events and the timeline's entries that follow from what has changed in a pull request. */
import type { JsonObject } from '../../../protocol/core/names.ts';
import type { Links } from '../../../protocol/git/links.ts';
import { labelObject, reviewerObject } from './github-objects.ts';
import { labelsOn } from './labels.ts';
import { isSame, type Label, type Pull, type Reviewer } from './pull.ts';
import type { PullEvent } from './record.ts';

/** `event` and `fields` are as GitHub's timeline has them. */
interface TimelineNote {
  event: string;
  fields?: JsonObject;
}

export interface Effects {
  events: PullEvent[];
  timeline: TimelineNote[];
}

const NOTHING: Effects = { events: [], timeline: [] };

/** The timeline's name is the action's, unless it is given. */
function both(action: string, fields?: JsonObject, event = action): Effects {
  return { events: [{ action, fields }], timeline: [{ event, fields }] };
}

function ofState(before: Pull, after: Pull): Effects {
  if (before.state === after.state) return NOTHING;
  if (after.state === 'open') return both('reopened');
  const merged = after.merged ? [{ event: 'merged', fields: { commit_id: after.merged.commit } }] : [];
  return { events: [{ action: 'closed' }], timeline: [...merged, { event: 'closed' }] };
}

function ofHead(before: Pull, after: Pull): Effects {
  if (before.head.sha === after.head.sha || before.state !== 'open' || after.state !== 'open') return NOTHING;
  return both('synchronize', { before: before.head.sha, after: after.head.sha }, 'head_ref_pushed');
}

function ofEdits(before: Pull, after: Pull): Effects {
  const changes: JsonObject = {};
  const timeline: TimelineNote[] = [];
  if (before.title !== after.title) {
    changes.title = { from: before.title };
    timeline.push({ event: 'renamed', fields: { rename: { from: before.title, to: after.title } } });
  }
  if (before.body !== after.body) changes.body = { from: before.body };
  if (before.base.branch !== after.base.branch) {
    changes.base = { ref: { from: before.base.branch }, sha: { from: before.base.sha } };
    timeline.push({ event: 'base_ref_changed', fields: { from: before.base.branch, to: after.base.branch } });
  }
  return {
    events: Object.keys(changes).length > 0 ? [{ action: 'edited', fields: { changes } }] : [],
    timeline,
  };
}

function ofDraft(before: Pull, after: Pull): Effects {
  if (before.draft === after.draft) return NOTHING;
  return after.draft ? both('converted_to_draft', undefined, 'convert_to_draft') : both('ready_for_review');
}

function ofLabels(links: Links, labels: Label[], before: Pull | undefined, after: Pull): Effects[] {
  const [had, has] = [before ? labelsOn(before, labels) : [], labelsOn(after, labels)];
  const only = (these: Label[], others: Label[], action: string) =>
    these
      .filter((label) => !others.includes(label))
      .map((label) => both(action, { label: labelObject(links, label) }));
  return [...only(had, has, 'unlabeled'), ...only(has, had, 'labeled')];
}

function ofReviewers(links: Links, had: Reviewer[], has: Reviewer[], isReview: boolean): Effects[] {
  const only = (these: Reviewer[], others: Reviewer[], action: string) =>
    these
      .filter((reviewer) => !others.some((other) => isSame(reviewer, other)))
      .map((reviewer) => {
        const field = reviewer.kind === 'team' ? 'requested_team' : 'requested_reviewer';
        return both(action, { [field]: reviewerObject(links, reviewer) });
      });
  // A request that a review has answered was not withdrawn.
  return [
    ...(isReview ? [] : only(had, has, 'review_request_removed')),
    ...only(has, had, 'review_requested'),
  ];
}

/** There is no `before` of a new pull request. What the caller has `stated` stands in for what would be derived. */
export function effectsOf(
  links: Links,
  labels: Label[],
  before: Pull | undefined,
  after: Pull,
  stated: Effects,
): Effects {
  const isReview = stated.events.some(({ event }) => event === 'pull_request_review');
  const derived = [
    ...(before
      ? [ofEdits, ofHead, ofDraft, ofState].map((derive) => derive(before, after))
      : [{ events: [{ action: 'opened' }], timeline: [] }]),
    ...ofLabels(links, labels, before, after),
    ...ofReviewers(links, before?.reviewers ?? [], after.reviewers, isReview),
  ];
  const actions = new Set(stated.events.flatMap(({ event, action }) => (event ? [] : action)));
  // Only the caller can tell that a push was forced, and its note then stands for the push.
  const notes = new Set(stated.timeline.map(({ event }) => event.replace('force_pushed', 'pushed')));
  return {
    events: [
      ...derived.flatMap(({ events }) => events).filter(({ action }) => !actions.has(action)),
      ...stated.events,
    ],
    timeline: [
      ...stated.timeline,
      ...derived.flatMap(({ timeline }) => timeline).filter(({ event }) => !notes.has(event)),
    ],
  };
}

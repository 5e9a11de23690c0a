import type { Command } from 'commander';
import { getQueueEntry } from '../../../protocol/pulls/merge-queue.ts';
import type { CommentObject, PullObject, ReviewObject, Thread } from '../../../protocol/pulls/objects.ts';
import { getRequirements } from '../../../protocol/pulls/requirements.ts';
import { listComments, listReviews, listThreads } from '../../../protocol/pulls/routes.ts';
import { count, safeLines } from '../../display/text.ts';
import { answer } from '../../session/request.ts';
import { headOf, stateOf } from './list.ts';
import { onPull, withPull } from './options.ts';
import type { ProjectOptions } from './project.ts';
import type { Selected } from './select.ts';

const VERDICTS = {
  APPROVED: 'approved',
  CHANGES_REQUESTED: 'asked for changes',
  COMMENTED: 'reviewed',
  DISMISSED: 'gave a review that was dismissed',
  PENDING: 'has begun a review',
};

export function registerView(pr: Command): void {
  onPull(pr, 'view')
    .description('show a pull request, and what it waits for')
    .option('-c, --comments', 'show its comments and reviews too')
    .action(withPull(view));
}

async function view(
  { project, pull }: Selected,
  options: ProjectOptions & { comments?: boolean },
): Promise<void> {
  const { number } = pull;
  const isOpen = pull.state === 'open';
  const [reviews, requirements, comments, threads] = await Promise.all([
    project.list(listReviews, { number }),
    isOpen ? project.call(getRequirements, { pull_number: number }) : undefined,
    options.comments ? project.list(listComments, { number }) : undefined,
    options.comments ? project.list(listThreads, { number }) : undefined,
  ]);
  const queue = requirements?.queue ? await project.call(getQueueEntry, { pull_number: number }) : undefined;
  const blockers = requirements?.blockers.map(({ message }) => `Blocked: ${message}`) ?? [];
  const standing = queue?.entry
    ? [`Queue: place ${queue.entry.place} of ${queue.length}. ${queue.entry.waitsFor}`]
    : [...(queue?.ended ? [`Queue: ${queue.ended.message}`] : []), ...blockers];
  answer(options, { ...pull, reviews, requirements, queue, conversation: comments, threads }, [
    ...facts(pull, reviews),
    ...(isOpen && standing.length === 0 ? ['Nothing keeps it from being merged'] : standing),
    pull.html_url,
    ...quoted(pull.body),
    ...(comments ? conversation(comments, reviews) : []),
    ...(threads?.flatMap(thread) ?? []),
  ]);
}

function facts(pull: PullObject, reviews: ReviewObject[]): string[] {
  const { additions, deletions, auto_merge: auto, merged_by: merger } = pull;
  const verdicts = reviews.filter(({ state }) => state !== 'COMMENTED' && state !== 'PENDING');
  const latest = new Map(verdicts.map((review) => [review.user.login, review]));
  const listed = (name: string, items: string[]) =>
    items.length > 0 ? [`${name}: ${items.join(', ')}`] : [];
  return [
    `#${pull.number} ${pull.title}`,
    `State: ${stateOf(pull)}${merger ? ` by ${merger.login}, as ${pull.merge_commit_sha?.slice(0, 7)}` : ''}`,
    `Author: ${pull.user.login}`,
    `Branch: ${headOf(pull)} into ${pull.base.ref}`,
    `Changes: ${count(pull.commits, 'commit')}, ${count(pull.changed_files, 'file')}, +${additions} -${deletions}`,
    ...listed(
      'Labels',
      pull.labels.map(({ name }) => name),
    ),
    ...listed('Reviews', [
      ...[...latest].map(
        ([login, { state, commit_id }]) =>
          `${login} ${VERDICTS[state]}${commit_id === pull.head.sha ? '' : ' before the last push'}`,
      ),
      ...[
        ...pull.requested_reviewers.map(({ login }) => login),
        ...pull.requested_teams.map(({ name }) => `team ${name}`),
      ].map((name) => `${name} has been asked`),
    ]),
    ...(auto ? [`Auto-merge: ${auto.merge_method}, for ${auto.enabled_by.login}`] : []),
  ];
}

/** With a mark before each line, so that nobody's text can pass for the command's own. */
function quoted(text: string | null): string[] {
  const lines = text?.trim() ? safeLines(text.trim().replaceAll('\t', '    ')) : [];
  return lines.length > 0 ? ['', ...lines.map((line) => `> ${line}`.trimEnd())] : [];
}

function conversation(comments: CommentObject[], reviews: ReviewObject[]): string[] {
  return [
    ...comments.map(({ user, body, created_at: at }) => ({ at, body, what: `${user.login} commented` })),
    ...reviews.flatMap(({ user, body, state, submitted_at: at }) =>
      at && (body || state !== 'COMMENTED') ? { at, body, what: `${user.login} ${VERDICTS[state]}` } : [],
    ),
  ]
    .sort((a, b) => a.at.localeCompare(b.at))
    .flatMap(({ at, what, body }) => ['', `${what} at ${at}`, ...quoted(body).slice(1)]);
}

function thread({ comments, outdated, resolved_by: resolver }: Thread): string[] {
  const [first] = comments;
  if (!first) return [];
  const line = first.subject_type === 'line' ? `:${first.line ?? first.original_line}` : '';
  return [
    '',
    `On ${first.path}${line}${outdated ? ', outdated' : ''}${resolver ? `, resolved by ${resolver.login}` : ''}`,
    ...comments.flatMap(({ user, body, created_at }) => [
      `${user.login} at ${created_at}`,
      ...quoted(body).slice(1),
    ]),
  ];
}

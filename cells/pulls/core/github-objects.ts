/** Pull requests and labels in GitHub's shapes, for the REST API and for payloads. */
import { mapValues, omit } from 'es-toolkit';
import type { JsonObject } from '../../../protocol/core/names.ts';
import { timestamp } from '../../../protocol/core/time.ts';
import { API_PATH } from '../../../protocol/git/addresses.ts';
import {
  nodeId,
  numericId,
  ownerObject,
  repositoryObject,
  userObject,
} from '../../../protocol/git/github-objects.ts';
import type { Links } from '../../../protocol/git/links.ts';
import { fullNameOf, type HostedRepository } from '../../../protocol/git/repositories.ts';
import { labelsOn } from './labels.ts';
import { headNameOf, isFork, type Label, type Pull, type Reviewer } from './pull.ts';

/** What a pull request's objects need to know of its repository. */
export interface View {
  links: Links;
  repository: HostedRepository;
  labels: Label[];
}

const timeOrNull = (at: number | undefined) => (at === undefined ? null : timestamp(at));

export const hrefs = (urls: Record<string, string>) => mapValues(urls, (href) => ({ href }));

export function labelObject(links: Links, { id, name, color, description = '' }: Label) {
  const url = `${links.api('labels')}/${encodeURIComponent(name)}`;
  return {
    id,
    node_id: nodeId('Label', id),
    url,
    name,
    color,
    description,
    default: false,
    archived_at: null,
    archived_by: null,
  };
}

export function reviewerObject({ addresses, tenant }: Links, { kind, id, name }: Reviewer): JsonObject {
  if (kind === 'user') return userObject(addresses, { kind, id, login: name });
  const [number, path] = [numericId(`team ${id}`), `/orgs/${tenant}/teams/${encodeURIComponent(name)}`];
  const url = addresses.server + API_PATH + path;
  return {
    id: number,
    node_id: nodeId('Team', number),
    name,
    slug: name,
    type: 'organization',
    description: null,
    privacy: 'closed',
    permission: 'pull',
    parent: null,
    url,
    html_url: addresses.server + path,
    members_url: `${url}/members{/member}`,
    repositories_url: `${url}/repos`,
  };
}

export function reviewersOf(links: Links, { reviewers }: Pull, kind: Reviewer['kind']): JsonObject[] {
  return reviewers
    .filter((reviewer) => reviewer.kind === kind)
    .map((reviewer) => reviewerObject(links, reviewer));
}

/** GitHub has these fields only where the repository is the subject. */
function nestedRepository(links: Links, repository: HostedRepository): JsonObject {
  return omit(repositoryObject(links.addresses, repository), [
    'custom_properties',
    'network_count',
    'subscribers_count',
  ]);
}

/** Workflows tell a fork by its repository's `fork`, `id` or `full_name`, so a proposal's head differs in all three. */
function headObject({ links, repository }: View, pull: Pull) {
  const [ref, { sha }] = [headNameOf(pull), pull.head];
  if (!isFork(pull)) return branchObject({ links, repository }, ref, sha);
  const { kind, id: authorId, login } = pull.author;
  const [user, id] = [
    userObject(links.addresses, pull.author),
    numericId(`fork ${repository.id} ${kind} ${authorId}`),
  ];
  const repo = {
    ...nestedRepository(links, repository),
    id,
    node_id: nodeId('Repository', id),
    // No repository has this name, here or on GitHub, so a workflow that checks it out fetches no stranger's code.
    full_name: `${fullNameOf(repository)}~${login}`,
    owner: user,
    fork: true,
  };
  return { label: `${login}:${ref}`, ref, sha, user, repo };
}

function branchObject({ links, repository }: Omit<View, 'labels'>, ref: string, sha: string) {
  const [user, repo] = [ownerObject(links.addresses, links.tenant), nestedRepository(links, repository)];
  return { label: `${links.tenant}:${ref}`, ref, sha, user, repo };
}

/** What a pull request has in common with its issue. */
function sharedFields({ links, labels }: View, pull: Pull) {
  const { id, number, title, draft } = pull;
  return {
    id,
    node_id: nodeId('PullRequest', id),
    number,
    title,
    body: pull.body || null,
    state: pull.state === 'open' ? 'open' : 'closed',
    draft,
    locked: false,
    active_lock_reason: null,
    user: userObject(links.addresses, pull.author),
    author_association: pull.association,
    labels: labelsOn(pull, labels).map((label) => labelObject(links, label)),
    assignee: null,
    assignees: [],
    milestone: null,
    created_at: timestamp(pull.createdAt),
    updated_at: timestamp(pull.updatedAt),
    closed_at: timeOrNull(pull.closedAt),
    html_url: links.web('pull', number),
    comments_url: links.api('issues', number, 'comments'),
  };
}

function pullFields(links: Links, { number, merged, closedAt }: Pull) {
  const html_url = links.web('pull', number);
  const urls = {
    url: links.api('pulls', number),
    html_url,
    diff_url: `${html_url}.diff`,
    patch_url: `${html_url}.patch`,
  };
  return { ...urls, merged_at: timeOrNull(merged && closedAt) };
}

function autoMergeObject(links: Links, { autoMerge, mergeOptions }: Pull) {
  if (!autoMerge) return null;
  return {
    enabled_by: userObject(links.addresses, autoMerge.by),
    merge_method: autoMerge.method,
    commit_title: mergeOptions?.title ?? '',
    commit_message: mergeOptions?.message ?? '',
  };
}

/** As a list has it. */
export function pullObject(view: View, pull: Pull) {
  const [{ links }, { number }] = [view, pull];
  const urls = {
    issue: links.api('issues', number),
    commits: links.api('pulls', number, 'commits'),
    review_comments: links.api('pulls', number, 'comments'),
    review_comment: `${links.api('pulls/comments')}{/number}`,
    statuses: links.api('statuses', pull.head.sha),
  };
  const fields = { ...sharedFields(view, pull), ...pullFields(links, pull) };
  return {
    ...fields,
    ...Object.fromEntries(Object.entries(urls).map(([name, url]) => [`${name}_url`, url])),
    _links: hrefs({ ...urls, self: fields.url, html: fields.html_url, comments: fields.comments_url }),
    head: headObject(view, pull),
    base: branchObject(view, pull.base.branch, pull.base.sha),
    merge_commit_sha: pull.merged?.commit ?? pull.testMerge?.commit ?? null,
    requested_reviewers: reviewersOf(links, pull, 'user'),
    requested_teams: reviewersOf(links, pull, 'team'),
    auto_merge: autoMergeObject(links, pull),
  };
}

/** `mergeable` is null while that is not known. */
export function fullPullObject(view: View, pull: Pull, { mergeable }: { mergeable: boolean | null }) {
  const known = mergeable ? 'clean' : 'dirty';
  return {
    ...pullObject(view, pull),
    merged: pull.state === 'merged',
    merged_by: pull.merged ? userObject(view.links.addresses, pull.merged.by) : null,
    mergeable,
    rebaseable: mergeable,
    mergeable_state: mergeable === null ? 'unknown' : mergeable && pull.draft ? 'draft' : known,
    maintainer_can_modify: false,
    comments: pull.conversation.comments,
    review_comments: pull.conversation.reviewComments,
    ...pull.size,
  };
}

export function issueObject(view: View, pull: Pull) {
  const url = view.links.api('issues', pull.number);
  return {
    ...sharedFields(view, pull),
    url,
    repository_url: view.links.api(),
    labels_url: `${url}/labels{/name}`,
    events_url: `${url}/events`,
    timeline_url: `${url}/timeline`,
    comments: pull.conversation.comments,
    state_reason: null,
    reactions: noReactions(url),
    pull_request: pullFields(view.links, pull),
  };
}

export function noReactions(url: string): JsonObject {
  const names = ['total_count', '+1', '-1', 'laugh', 'confused', 'heart', 'hooray', 'eyes', 'rocket'];
  return { url: `${url}/reactions`, ...Object.fromEntries(names.map((name) => [name, 0])) };
}

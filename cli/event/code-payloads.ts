/** The default payloads of the events that are about branches, tags and pull requests. */
import type { JsonObject } from '../../protocol/core/names.ts';
import { shortRef } from '../repository/repository.ts';
import {
  apiUrl,
  commit,
  type Facts,
  identity,
  repository,
  thread,
  times,
  user,
  webUrl,
  writing,
} from './objects.ts';

function push(facts: Facts): JsonObject {
  const { ref, actor, email, isNew, change } = facts;
  const after = change.head.sha;
  const before = isNew ? undefined : change.base;
  const isTag = ref.startsWith('refs/tags/');
  const range = before ? `${before.slice(0, 12)}...${after.slice(0, 12)}` : shortRef(ref);
  const [owner = ''] = facts.repository.split('/');
  return {
    ref,
    before: before ?? '0'.repeat(after.length),
    after,
    ...{ created: !before, deleted: false, forced: false },
    base_ref: isTag && facts.currentRef.startsWith('refs/heads/') ? facts.currentRef : null,
    compare: webUrl(facts, `compare/${range}`),
    commits: isTag ? [] : change.commits.map((each) => commit(facts, each)),
    head_commit: commit(facts, change.head),
    pusher: { name: actor, email: email ?? null },
    // A push alone has these, and gives two of the times in seconds.
    repository: {
      ...repository(facts),
      owner: { ...user(owner), name: owner, email: null },
      master_branch: facts.defaultBranch,
      stargazers: 0,
      created_at: Date.parse(facts.now) / 1000,
      pushed_at: Date.parse(facts.now) / 1000,
    },
  };
}

function pullRequest(facts: Facts): JsonObject {
  const { number, change, proposal } = facts;
  const { baseBranch = facts.defaultBranch, baseSha = change.head.sha, merge } = proposal ?? {};
  const [url, html_url] = [apiUrl(facts, `pulls/${number}`), webUrl(facts, `pull/${number}`)];
  const [owner = ''] = facts.repository.split('/');
  const side = (ref: string, sha: string): JsonObject => ({
    ...{ label: `${owner}:${ref}`, ref, sha },
    ...{ user: user(owner), repo: repository(facts) },
  });
  const related = Object.entries({
    issue: apiUrl(facts, `issues/${number}`),
    comments: apiUrl(facts, `issues/${number}/comments`),
    commits: `${url}/commits`,
    review_comments: `${url}/comments`,
    review_comment: apiUrl(facts, 'pulls/comments{/number}'),
    statuses: apiUrl(facts, `statuses/${change.head.sha}`),
  });
  const { reactions: _, ...opened } = thread(facts, url, html_url);
  return {
    ...opened,
    head: side(shortRef(facts.currentRef), change.head.sha),
    base: side(baseBranch, baseSha),
    ...{ draft: false, merged: false, merged_at: null, merged_by: null, auto_merge: null },
    merge_commit_sha: merge?.sha ?? null,
    // GitHub has yet to work these out when it sends the event.
    ...{ mergeable: null, rebaseable: null, mergeable_state: 'unknown' },
    ...{ requested_reviewers: [], requested_teams: [], review_comments: 0, maintainer_can_modify: false },
    ...{ commits: proposal?.commits, additions: proposal?.additions, deletions: proposal?.deletions },
    changed_files: change.files.length,
    ...{ diff_url: `${html_url}.diff`, patch_url: `${html_url}.patch` },
    ...Object.fromEntries(related.map(([name, href]) => [`${name}_url`, href])),
    _links: hrefs({ self: url, html: html_url, ...Object.fromEntries(related) }),
  };
}

function hrefs(addresses: Record<string, string>): JsonObject {
  return Object.fromEntries(Object.entries(addresses).map(([name, href]) => [name, { href }]));
}

/** What a review and a comment on a line share. */
function remark(facts: Facts, path: string, anchor: string): JsonObject {
  const pull = apiUrl(facts, `pulls/${facts.number}`);
  const [url, html] = [apiUrl(facts, path), webUrl(facts, `pull/${facts.number}#${anchor}`)];
  return {
    ...writing(facts, url, html),
    commit_id: facts.change.head.sha,
    pull_request_url: pull,
    _links: hrefs({ self: url, html, pull_request: pull }),
  };
}

function review(facts: Facts): JsonObject {
  const written = remark(facts, `pulls/${facts.number}/reviews/1`, 'pullrequestreview-1');
  return {
    action: 'submitted',
    pull_request: pullRequest(facts),
    review: { ...written, state: 'approved', submitted_at: facts.now },
  };
}

function reviewComment(facts: Facts): JsonObject {
  return {
    action: 'created',
    pull_request: pullRequest(facts),
    comment: {
      ...remark(facts, 'pulls/comments/1', 'discussion_r1'),
      ...{ path: facts.change.files[0] ?? '', diff_hunk: '', subject_type: 'line', side: 'RIGHT' },
      ...{ line: 1, original_line: 1, position: 1, original_position: 1 },
      ...{ start_line: null, original_start_line: null, start_side: null, pull_request_review_id: null },
      original_commit_id: facts.change.head.sha,
    },
  };
}

function mergeGroup(facts: Facts): JsonObject {
  const { head } = facts.change;
  const { baseBranch = facts.defaultBranch, baseSha = head.sha, merge = head } = facts.proposal ?? {};
  return {
    action: 'checks_requested',
    merge_group: {
      head_ref: `refs/heads/gh-readonly-queue/${baseBranch}/pr-${facts.number}-${baseSha}`,
      head_sha: merge.sha,
      base_ref: `refs/heads/${baseBranch}`,
      base_sha: baseSha,
      head_commit: commit(facts, merge),
    },
  };
}

function release(facts: Facts): JsonObject {
  const tag = facts.ref.startsWith('refs/tags/') ? shortRef(facts.ref) : 'v0.0.0';
  const made = identity('release', facts.repository, tag);
  const url = apiUrl(facts, `releases/${made.id}`);
  return {
    release: {
      ...made,
      ...{
        tag_name: tag,
        name: tag,
        body: '',
        target_commitish: facts.defaultBranch,
        author: user(facts.actor),
      },
      ...{ draft: false, prerelease: false, immutable: false, assets: [] },
      ...{ ...times(facts), published_at: facts.now },
      ...{ url, assets_url: `${url}/assets`, html_url: webUrl(facts, `releases/tag/${encodeURI(tag)}`) },
      upload_url: `${url.replace('//api.', '//uploads.')}/assets{?name,label}`,
      tarball_url: apiUrl(facts, `tarball/${encodeURI(tag)}`),
      zipball_url: apiUrl(facts, `zipball/${encodeURI(tag)}`),
    },
  };
}

function refChange({ ref }: Facts): JsonObject {
  return {
    ref: shortRef(ref),
    ref_type: ref.startsWith('refs/tags/') ? 'tag' : 'branch',
    pusher_type: 'user',
  };
}

const opened = (facts: Facts): JsonObject => ({
  action: 'opened',
  number: facts.number,
  pull_request: pullRequest(facts),
});

export const CODE_PAYLOADS: Record<string, (facts: Facts) => JsonObject> = {
  push,
  pull_request: opened,
  pull_request_target: opened,
  pull_request_review: review,
  pull_request_review_comment: reviewComment,
  merge_group: mergeGroup,
  release,
  create: (facts) => ({ ...refChange(facts), master_branch: facts.defaultBranch, description: null }),
  delete: refChange,
};

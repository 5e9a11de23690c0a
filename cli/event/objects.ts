/** The objects that stand in most of GitHub's payloads. What git cannot know has the value of a new, public repository. */
import { hash } from 'node:crypto';
import type { JsonObject } from '../../protocol/core/names.ts';
import type { Change, LoggedCommit, Person, Size } from './change.ts';

const SERVER = 'https://github.com';
export const API = 'https://api.github.com';

/** What a default payload is made from. */
export interface Facts {
  /** `owner/name`. */
  repository: string;
  defaultBranch: string;
  actor: string;
  email: string | undefined;
  /** The branch or tag that the event is about. */
  ref: string;
  /** The branch that is checked out. */
  currentRef: string;
  /** Whether a push of `ref` would create it. */
  isNew: boolean;
  change: Change;
  /** Of the pull request or the issue. */
  number: number;
  proposal?: Proposal;
  now: string;
}

interface Proposal extends Size {
  baseBranch: string;
  baseSha: string;
  /** Nothing if there is a conflict. */
  merge: LoggedCommit | undefined;
}

/** Made up, but the same in every run, and exact in JSON. */
export function identity(...names: (string | number)[]): { id: number; node_id: string } {
  const digest = hash('sha256', JSON.stringify(names), 'buffer');
  return { id: digest.readUIntBE(0, 6), node_id: digest.toString('base64url', 0, 12) };
}

export function webUrl({ repository }: Facts, path: string): string {
  return `${SERVER}/${repository}/${path}`;
}

export function apiUrl({ repository }: Facts, path: string): string {
  return `${API}/repos/${repository}/${path}`;
}

export function times({ now }: Facts): JsonObject {
  return { created_at: now, updated_at: now };
}

/** For each name in `paths`, the field `NAME_url`. */
export function links(base: string, paths: Record<string, string>): JsonObject {
  return Object.fromEntries(Object.entries(paths).map(([name, path]) => [`${name}_url`, `${base}/${path}`]));
}

export function user(login: string): JsonObject {
  const url = `${API}/users/${login}`;
  return {
    login,
    ...identity('user', login),
    type: 'User',
    site_admin: false,
    gravatar_id: '',
    avatar_url: `${SERVER}/${login}.png`,
    html_url: `${SERVER}/${login}`,
    url,
    ...links(url, {
      followers: 'followers',
      following: 'following{/other_user}',
      gists: 'gists{/gist_id}',
      starred: 'starred{/owner}{/repo}',
      subscriptions: 'subscriptions',
      organizations: 'orgs',
      repos: 'repos',
      events: 'events{/privacy}',
      received_events: 'received_events',
    }),
  };
}

const PLAIN_LINKS =
  'contributors deployments downloads events forks hooks languages merges stargazers subscribers subscription tags teams';

const REPOSITORY_LINKS = {
  ...Object.fromEntries(PLAIN_LINKS.split(' ').map((name) => [name, name])),
  archive: '{archive_format}{/ref}',
  assignees: 'assignees{/user}',
  blobs: 'git/blobs{/sha}',
  branches: 'branches{/branch}',
  collaborators: 'collaborators{/collaborator}',
  comments: 'comments{/number}',
  commits: 'commits{/sha}',
  compare: 'compare/{base}...{head}',
  contents: 'contents/{+path}',
  git_commits: 'git/commits{/sha}',
  git_refs: 'git/refs{/sha}',
  git_tags: 'git/tags{/sha}',
  issue_comment: 'issues/comments{/number}',
  issue_events: 'issues/events{/number}',
  issues: 'issues{/number}',
  keys: 'keys{/key_id}',
  labels: 'labels{/name}',
  milestones: 'milestones{/number}',
  notifications: 'notifications{?since,all,participating}',
  pulls: 'pulls{/number}',
  releases: 'releases{/id}',
  statuses: 'statuses/{sha}',
  trees: 'git/trees{/sha}',
};

export function repository(facts: Facts, fullName = facts.repository): JsonObject {
  const [owner = '', name] = fullName.split('/');
  const [html_url, url] = [`${SERVER}/${fullName}`, `${API}/repos/${fullName}`];
  return {
    ...identity('repository', fullName),
    name,
    full_name: fullName,
    owner: user(owner),
    default_branch: facts.defaultBranch,
    visibility: 'public',
    ...{ private: false, fork: false, archived: false, disabled: false, is_template: false },
    ...{ description: null, homepage: null, language: null, license: null, mirror_url: null, topics: [] },
    ...{ has_issues: true, has_projects: true, has_wiki: true, has_downloads: true },
    ...{ has_pages: false, has_discussions: false, allow_forking: true, web_commit_signoff_required: false },
    ...{ forks: 0, forks_count: 0, watchers: 0, watchers_count: 0, stargazers_count: 0 },
    ...{ open_issues: 0, open_issues_count: 0, size: 0, custom_properties: {} },
    ...times(facts),
    pushed_at: facts.change.head.time,
    ...{ html_url, url, svn_url: html_url, clone_url: `${html_url}.git` },
    git_url: `git://github.com/${fullName}.git`,
    ssh_url: `git@github.com:${fullName}.git`,
    ...links(url, REPOSITORY_LINKS),
  };
}

/** As in a workflow's payload, it lists no files. */
export function commit(
  facts: Facts,
  { sha, tree, message, time, author, committer }: LoggedCommit,
): JsonObject {
  const known = (person: Person): JsonObject => ({
    ...person,
    ...(person.email === facts.email && { username: facts.actor }),
  });
  return {
    id: sha,
    tree_id: tree,
    distinct: true,
    message,
    timestamp: time,
    url: webUrl(facts, `commit/${sha}`),
    author: known(author),
    committer: known(committer),
  };
}

/** What issues, pull requests, discussions and their comments have in common. */
export function writing(facts: Facts, url: string, html_url: string): JsonObject {
  const reactions = ['+1', '-1', 'confused', 'eyes', 'heart', 'hooray', 'laugh', 'rocket', 'total_count'];
  return {
    ...identity(url),
    url,
    html_url,
    body: '',
    user: user(facts.actor),
    author_association: 'OWNER',
    reactions: { url: `${url}/reactions`, ...Object.fromEntries(reactions.map((name) => [name, 0])) },
    ...times(facts),
  };
}

/** An issue, a pull request or a discussion that has just been opened. It is named after the last commit. */
export function thread(facts: Facts, url: string, html_url: string): JsonObject {
  const [title, ...body] = facts.change.head.message.split('\n');
  return {
    ...writing(facts, url, html_url),
    number: facts.number,
    title,
    body: body.join('\n').trim(),
    ...{ state: 'open', locked: false, active_lock_reason: null, closed_at: null, comments: 0 },
    ...{ labels: [], assignee: null, assignees: [], milestone: null },
  };
}

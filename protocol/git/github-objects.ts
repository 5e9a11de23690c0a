/** GitHub's objects for an account and a repository, as its API and its payloads have them. */
import type { JsonObject } from '../core/names.ts';
import { timestamp } from '../core/time.ts';
import { API_PATH, cloneUrlOf, type GitAddresses, sshUrlOf } from './addresses.ts';
import type { Pusher } from './refs.ts';
import { fullNameOf, type HostedRepository, includesRole, type RepositoryRole } from './repositories.ts';

/** A host's two origins: of its pages, and of its API. */
export interface Site {
  server: string;
  api: string;
}

/** For each name in `paths`, the field `NAME_url`. */
export function links(base: string, paths: Record<string, string>): JsonObject {
  return Object.fromEntries(Object.entries(paths).map(([name, path]) => [`${name}_url`, `${base}/${path}`]));
}

/** All of an account but its ids and its type. */
export function accountFields({ server, api }: Site, login: string): JsonObject {
  const url = `${api}/users/${encodeURIComponent(login)}`;
  const page = `${server}/${encodeURIComponent(login)}`;
  return {
    login,
    site_admin: false,
    gravatar_id: '',
    avatar_url: `${page}.png`,
    html_url: page,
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

/** A repository's names and addresses, and what Waggle does not count, such as stars and topics. */
export function repositoryFields({ server, api }: Site, fullName: string): JsonObject {
  const [html_url, url] = [`${server}/${fullName}`, `${api}/repos/${fullName}`];
  return {
    name: fullName.split('/')[1],
    full_name: fullName,
    fork: false,
    disabled: false,
    is_template: false,
    homepage: null,
    language: null,
    license: null,
    mirror_url: null,
    topics: [],
    has_pages: false,
    has_discussions: false,
    web_commit_signoff_required: false,
    forks: 0,
    forks_count: 0,
    watchers: 0,
    watchers_count: 0,
    stargazers_count: 0,
    open_issues: 0,
    open_issues_count: 0,
    size: 0,
    custom_properties: {},
    html_url,
    url,
    svn_url: html_url,
    clone_url: `${html_url}.git`,
    ...links(url, REPOSITORY_LINKS),
  };
}

function siteOf({ server }: GitAddresses): Site {
  return { server, api: server + API_PATH };
}

/** GitHub's `id` is a number. One is made of a text that names the thing for good, by FNV-1a in 48 bits. */
export function numericId(permanentName: string): number {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(permanentName)) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return Number(BigInt.asUintN(48, hash ^ (hash >> 48n)));
}

export function nodeId(type: string, id: number | string): string {
  return btoa(`${type}:${id}`);
}

export function userObject(addresses: GitAddresses, { kind, id, login }: Pusher): JsonObject {
  const number = numericId(`${kind} ${id}`);
  const type = kind === 'user' ? 'User' : 'Bot';
  return { ...accountFields(siteOf(addresses), login), id: number, node_id: nodeId(type, number), type };
}

export function ownerIdOf(tenant: string): number {
  return numericId(`tenant ${tenant}`);
}

/** A tenant stands where GitHub has an organization. */
export function ownerObject(addresses: GitAddresses, tenant: string): JsonObject {
  const [type, id] = ['Organization', ownerIdOf(tenant)];
  return { ...accountFields(siteOf(addresses), tenant), id, node_id: nodeId(type, id), type };
}

/** With the caller's `role`, it has `permissions` too. */
export function repositoryObject(
  addresses: GitAddresses,
  repository: HostedRepository & { pushedAt?: number },
  role?: RepositoryRole,
): JsonObject {
  const { id, tenant, description, archived, createdAt, updatedAt, pushedAt = createdAt } = repository;
  return {
    id,
    node_id: nodeId('Repository', id),
    ...repositoryFields(siteOf(addresses), fullNameOf(repository)),
    owner: ownerObject(addresses, tenant),
    description: description || null,
    default_branch: repository.defaultBranch,
    search_branches: repository.searchBranches,
    private: !repository.public,
    visibility: repository.public ? 'public' : 'private',
    archived,
    mirror_url: repository.mirrorOf ?? null,
    has_issues: false,
    has_projects: false,
    has_wiki: false,
    has_downloads: true,
    allow_forking: false,
    network_count: 0,
    subscribers_count: 0,
    created_at: timestamp(createdAt),
    updated_at: timestamp(updatedAt),
    pushed_at: timestamp(pushedAt),
    ssh_url: sshUrlOf(addresses, repository),
    git_url: cloneUrlOf(addresses, repository),
    ...(role && { permissions: permissionsOf(role) }),
  };
}

export function permissionsOf(role: RepositoryRole): JsonObject {
  const [pull, push, admin] = [includesRole(role, 'read'), includesRole(role, 'write'), role === 'admin'];
  return { admin, maintain: admin, push, triage: push, pull };
}

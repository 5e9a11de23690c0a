/** Commits, tags, refs and diffs in GitHub's shapes. */
import { timestamp } from '../../../../protocol/core/time.ts';
import type { FileChange } from '../../../../protocol/git/browse.ts';
import type { Identity } from '../../../../protocol/git/commit-text.ts';
import { nodeId } from '../../../../protocol/git/github-objects.ts';
import type { Links } from '../../../../protocol/git/links.ts';
import { rulesFor } from '../../../../protocol/git/protection.ts';
import type { HostedRepository } from '../../../../protocol/git/repositories.ts';
import type { Commit, Signed, Tag } from '../plumbing/commits.ts';
import { BRANCHES } from '../plumbing/revisions.ts';

function gitUser({ name, email, at }: Identity) {
  return { name, email, date: timestamp(at) };
}

/** Waggle keeps no signing keys, so it verifies no signature. */
function verification(signed: Signed | undefined) {
  const reason = signed ? 'unknown_key' : 'unsigned';
  return { verified: false, reason, signature: null, payload: null, ...signed, verified_at: null };
}

function content(links: Links, commit: Commit) {
  return {
    url: links.api('git/commits', commit.id),
    author: gitUser(commit.author),
    committer: gitUser(commit.committer),
    message: commit.message,
    tree: { sha: commit.tree, url: links.api('git/trees', commit.tree) },
    verification: verification(commit.signed),
  };
}

function placeOf(links: Links, route: string, { id, parents }: Commit) {
  const pointer = (sha: string) => ({ sha, url: links.api(route, sha), html_url: links.web('commit', sha) });
  return { ...pointer(id), node_id: nodeId('Commit', id), parents: parents.map(pointer) };
}

export function gitCommitObject(links: Links, commit: Commit) {
  return { ...placeOf(links, 'git/commits', commit), ...content(links, commit) };
}

/** Anybody can write any address into a commit, so none is taken for an account's. */
export function commitObject(links: Links, commit: Commit) {
  return {
    ...placeOf(links, 'commits', commit),
    commit: { ...content(links, commit), comment_count: 0 },
    comments_url: links.api('commits', commit.id, 'comments'),
    author: null,
    committer: null,
  };
}

function objectPointer(links: Links, type: string, sha: string) {
  return { sha, type, url: links.api(`git/${type}s`, sha) };
}

export function refObject(links: Links, ref: string, type: string, sha: string) {
  const node_id = nodeId('Ref', encodeURIComponent(ref));
  return { ref, node_id, url: links.api('git', ref), object: objectPointer(links, type, sha) };
}

export function branchObject(
  { links, repository }: { links: Links; repository: HostedRepository },
  { ref, id }: { ref: string; id: string },
) {
  return {
    name: ref.slice(BRANCHES.length),
    commit: { sha: id, url: links.api('commits', id) },
    protected: rulesFor(repository, ref) !== undefined,
  };
}

export function gitTagObject(links: Links, tag: Tag) {
  return {
    sha: tag.id,
    node_id: nodeId('Tag', tag.id),
    url: links.api('git/tags', tag.id),
    tag: tag.name,
    message: tag.message,
    tagger: gitUser(tag.tagger),
    object: objectPointer(links, tag.type, tag.object),
    verification: verification(tag.signed),
  };
}

/** Its addresses lead to the commit that has the file: the base, if it was removed. */
export function diffEntry(links: Links, [base, head]: [string, string], file: FileChange) {
  const { sha, path, status, additions, deletions } = file;
  const at = status === 'removed' ? base : head;
  return {
    sha,
    filename: path,
    status,
    additions,
    deletions,
    changes: additions + deletions,
    blob_url: links.web('blob', at, path),
    raw_url: links.web('raw', at, path),
    contents_url: `${links.api('contents', path)}?ref=${at}`,
    patch: file.patch,
    previous_filename: file.previousPath,
  };
}

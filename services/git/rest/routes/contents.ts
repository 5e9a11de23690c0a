/** Files and folders by their paths, and commits that change one file. */
import * as z from 'zod';
import { formatCommit } from '../../../../protocol/git/commit-text.ts';
import { notFound, RestError, unprocessable } from '../core/errors.ts';
import { LoosePath, omissible, Sha } from '../core/input.ts';
import { commitOf } from '../core/lookups.ts';
import { asMedia, json, type Reply } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute } from '../core/route.ts';
import { bytesOf, changeRef, FILES_BYTES, identityOf, Message, Person, PUSHES } from '../core/writes.ts';
import { parseCommit, readCommit } from '../plumbing/commits.ts';
import { readBlob, streamBlob } from '../plumbing/objects.ts';
import type { GitReader } from '../plumbing/reader.ts';
import { BRANCHES } from '../plumbing/revisions.ts';
import { editTree } from '../plumbing/tree-edits.ts';
import {
  type Entry,
  findEntry,
  findReadme,
  following,
  isPath,
  listFolder,
  MODES,
  submoduleUrl,
  targetOf,
} from '../plumbing/trees.ts';
import { gitCommitObject } from '../shapes/commits.ts';
import { base64Lines, contentObject } from '../shapes/contents.ts';

/** GitHub's limits. */
export const FOLDER_ENTRIES = 1000;
const INLINE_BYTES = 1 << 20;

const Place = z.object({
  path: LoosePath.default(''),
  ref: omissible(z.string()),
});

const Change = z.object({
  path: z.string().refine(isPath, 'not a path from the top of the repository'),
  message: Message.min(1),
  branch: omissible(z.string().transform((name) => name.replace(/^refs\/heads\//, ''))),
  sha: omissible(Sha),
  author: Person,
  committer: Person,
});

async function treeAt(git: GitReader, ref = 'HEAD'): Promise<string> {
  if (git.refs.size === 0) notFound('This repository is empty.');
  return (await commitOf(git, ref, 404)).tree;
}

async function show(
  git: GitReader,
  tree: string,
  entry: Entry,
  ref: string,
  { links, media }: RepositoryCall,
): Promise<Reply> {
  const fields = contentObject(links, ref, entry);
  const { kind, id, size } = entry;
  if (kind === 'folder') {
    const entries = (await listFolder(git, entry, FOLDER_ENTRIES)).entries.map((each) =>
      contentObject(links, ref, each),
    );
    return json(media === 'object' ? { ...fields, entries } : entries);
  }
  if (kind === 'submodule')
    return json({ ...fields, submodule_git_url: (await submoduleUrl(git, tree, entry.path)) ?? '' });
  if (media === 'html')
    throw new RestError(415, 'Files are not rendered as HTML. Ask for application/vnd.github.raw');
  if (media === 'raw')
    return asMedia(media, streamBlob(git, id), { 'content-length': String(size), etag: `"${id}"` });
  if (kind === 'symlink') return json({ ...fields, target: await targetOf(git, entry) });
  if (size > INLINE_BYTES) return json({ ...fields, encoding: 'none', content: '' });
  return json({ ...fields, encoding: 'base64', content: base64Lines(await readBlob(git, id)) });
}

/** `sha` must be that of the file as it is, so that nobody overwrites a change that they have not seen. */
function requireCurrent(entry: Entry | undefined, { path, sha }: z.infer<typeof Change>): void {
  if (entry?.kind === 'folder' || entry?.kind === 'submodule')
    unprocessable(`${path} is a ${entry.kind}, not a file`);
  if (entry && !sha) unprocessable('Invalid request.\n\n"sha" wasn\'t supplied.');
  if (sha && entry?.id !== sha) throw new RestError(409, `${path} does not match ${sha}`);
}

/** With no `bytes`, it removes the file. */
export async function commitFile(
  call: RepositoryCall,
  change: z.infer<typeof Change>,
  bytes?: Buffer,
): Promise<Reply> {
  const { path, message, branch = call.repository.defaultBranch, committer, author = committer } = change;
  const { reply } = await changeRef(call, BRANCHES + branch, async (git, parent, objects) => {
    if (!parent && git.refs.size > 0) notFound(`Branch ${branch} not found`);
    const base = parent && (await readCommit(git, parent)).tree;
    const old = base ? await findEntry(git, base, path) : undefined;
    if (!old && !bytes) notFound();
    requireCurrent(old, change);

    const item = bytes && {
      mode: old?.mode ?? MODES.file,
      id: objects.add('blob', bytes),
      size: bytes.length,
    };
    const tree = await editTree(git, objects, base, [{ path, item }]);
    const people = { author: identityOf(call, author), committer: identityOf(call, committer) };
    const text = formatCommit({ tree, parents: parent ? [parent] : [], message, ...people });
    const after = objects.add('commit', text);
    const content = item ? contentObject(call.links, branch, { kind: 'file', ...old, ...item, path }) : null;
    return {
      after,
      reply: json(
        { content, commit: gitCommitObject(call.links, parseCommit(after, text)) },
        old ? 200 : 201,
      ),
    };
  });
  return reply;
}

export const contentRoutes = [
  repositoryRoute(
    'GET /contents/:path(.*)',
    { ...reads('contents'), input: Place },
    async ({ path, ref }, call) => {
      const git = await call.open();
      const tree = await treeAt(git, ref);
      const entry = await following(git, tree, (await findEntry(git, tree, path)) ?? notFound());
      return show(git, tree, { ...entry, path }, ref ?? git.defaultBranch, call);
    },
  ),

  repositoryRoute(
    'GET /readme/:path(.*)',
    { ...reads('contents'), input: Place },
    async ({ path, ref }, call) => {
      const git = await call.open();
      const tree = await treeAt(git, ref);
      return show(
        git,
        tree,
        (await findReadme(git, tree, path)) ?? notFound(),
        ref ?? git.defaultBranch,
        call,
      );
    },
  ),

  repositoryRoute(
    'PUT /contents/:path+',
    { ...PUSHES, body: FILES_BYTES, input: Change.extend({ content: z.string() }) },
    (change, call) => commitFile(call, change, bytesOf(change.content)),
  ),

  repositoryRoute('DELETE /contents/:path+', { ...PUSHES, input: Change }, (change, call) =>
    commitFile(call, change),
  ),
];

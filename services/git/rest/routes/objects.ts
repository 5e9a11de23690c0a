/** Git's own objects: blobs, trees, commits and annotated tags. */
import * as z from 'zod';
import { formatCommit } from '../../../../protocol/git/commit-text.ts';
import { nodeId } from '../../../../protocol/git/github-objects.ts';
import { isRefName } from '../../../../protocol/git/ref-names.ts';
import { ObjectId } from '../../../../protocol/git/refs.ts';
import { notFound, unprocessable } from '../core/errors.ts';
import { omissible, Sha } from '../core/input.ts';
import { asMedia, created, JSON_TYPE, json } from '../core/replies.ts';
import { reads, repositoryRoute } from '../core/route.ts';
import { bytesOf, FILES_BYTES, identityOf, Message, Person, PUSHES, storeObjects } from '../core/writes.ts';
import { formatTag, parseCommit, parseTag, readCommit, readTag } from '../plumbing/commits.ts';
import {
  describeObject,
  describeObjects,
  type ObjectInfo,
  type ObjectType,
  streamBlob,
} from '../plumbing/objects.ts';
import type { GitReader } from '../plumbing/reader.ts';
import { resolve, TAGS } from '../plumbing/revisions.ts';
import { editTree } from '../plumbing/tree-edits.ts';
import { isPath, listTree, MODES } from '../plumbing/trees.ts';
import { gitCommitObject, gitTagObject } from '../shapes/commits.ts';
import { base64Lines, LINE_BYTES, treeObject } from '../shapes/contents.ts';

/** GitHub's limit. */
const TREE_ENTRIES = 100_000;

const ById = z.object({ sha: z.string().toLowerCase() });

const NewEntry = z
  .object({
    path: z.string().refine(isPath, 'not a path from the top of the tree'),
    mode: z.enum(MODES).default(MODES.file),
    sha: Sha.nullish(),
    content: z.string().optional(),
  })
  .refine(
    ({ sha, content }) => (sha === undefined) !== (content === undefined),
    'give either "sha" or "content"',
  )
  .refine(
    ({ mode, content }) => content === undefined || typeOf(mode) === 'blob',
    'only a blob has "content"',
  );

function typeOf(mode: string): ObjectType {
  if (mode === MODES.submodule) return 'commit';
  return mode === MODES.folder ? 'tree' : 'blob';
}

async function objectOf(git: GitReader, sha: string, type: ObjectType): Promise<ObjectInfo> {
  const object = ObjectId.safeParse(sha).success ? await describeObject(git, sha) : undefined;
  return object?.type === type ? object : notFound();
}

async function requireObjects(git: GitReader, wanted: { id: string; type: ObjectType }[]): Promise<void> {
  const found = await describeObjects(
    git,
    wanted.map(({ id }) => id),
  );
  const lacking = wanted.find(({ type }, n) => found[n]?.type !== type);
  if (lacking) unprocessable(`${lacking.id} is not a ${lacking.type} of this repository`);
}

/** `fields` as JSON with one more, `content`. A blob may take 100 MiB, so it is encoded as it is read. */
async function* withContent(fields: object, chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const spell = (bytes: Buffer) => base64Lines(bytes).replaceAll('\n', '\\n');
  yield `${JSON.stringify(fields).slice(0, -1)},"content":"`;
  let rest = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = Buffer.concat([rest, chunk]);
    const end = bytes.length - (bytes.length % LINE_BYTES);
    yield spell(bytes.subarray(0, end));
    rest = bytes.subarray(end);
  }
  yield `${spell(rest)}"}`;
}

export const objectRoutes = [
  repositoryRoute(
    'GET /git/blobs/:sha',
    { ...reads('contents'), input: ById },
    async ({ sha }, { open, links, media }) => {
      const git = await open();
      const { size } = await objectOf(git, sha, 'blob');
      if (media === 'raw') return asMedia(media, streamBlob(git, sha), { 'content-length': String(size) });
      const fields = {
        sha,
        node_id: nodeId('Blob', sha),
        size,
        url: links.api('git/blobs', sha),
        encoding: 'base64',
      };
      return {
        status: 200,
        headers: { 'content-type': JSON_TYPE },
        body: withContent(fields, streamBlob(git, sha)),
      };
    },
  ),

  repositoryRoute(
    'POST /git/blobs',
    {
      ...PUSHES,
      body: FILES_BYTES,
      input: z.object({
        content: z.string(),
        encoding: z.enum(['utf-8', 'utf8', 'base64']).default('utf-8'),
      }),
    },
    async ({ content, encoding }, call) => {
      const bytes = encoding === 'base64' ? bytesOf(content) : Buffer.from(content);
      const sha = await storeObjects(call, (objects) => objects.add('blob', bytes));
      return created({ sha, url: call.links.api('git/blobs', sha) });
    },
  ),

  repositoryRoute(
    'GET /git/trees/:name+',
    { ...reads('contents'), input: z.object({ name: z.string(), recursive: z.string().optional() }) },
    async ({ name, recursive }, { open, links }) => {
      const git = await open();
      const { id } = (await resolve(git, name, 'tree')) ?? notFound();
      // On GitHub any value counts, even "false".
      return json(treeObject(links, id, await listTree(git, id, TREE_ENTRIES, recursive !== undefined)));
    },
  ),

  repositoryRoute(
    'POST /git/trees',
    {
      ...PUSHES,
      body: FILES_BYTES,
      input: z.object({ tree: z.array(NewEntry), base_tree: omissible(z.string()) }),
    },
    async ({ tree, base_tree }, call) => {
      const git = await call.open();
      const base =
        base_tree === undefined
          ? undefined
          : ((await resolve(git, base_tree, 'tree')) ?? unprocessable('base_tree is not a valid tree oid'));
      const named = tree.flatMap(({ sha, mode }) =>
        sha && mode !== MODES.submodule ? { id: sha, type: typeOf(mode) } : [],
      );
      await requireObjects(git, named);
      const sha = await storeObjects(call, (objects) => {
        const edits = tree.map(({ path, mode, sha, content }) => {
          const id = content === undefined ? sha : objects.add('blob', Buffer.from(content));
          return { path, item: id ? { mode, id } : undefined };
        });
        return editTree(git, objects, base?.id, edits);
      });
      return created(treeObject(call.links, sha, await listTree(await call.open(), sha, TREE_ENTRIES)));
    },
  ),

  repositoryRoute(
    'GET /git/commits/:sha',
    { ...reads('contents'), input: ById },
    async ({ sha }, { open, links }) => {
      const git = await open();
      await objectOf(git, sha, 'commit');
      return json(gitCommitObject(links, await readCommit(git, sha)));
    },
  ),

  repositoryRoute(
    'POST /git/commits',
    {
      ...PUSHES,
      input: z.object({
        message: Message,
        tree: Sha,
        parents: z.array(Sha).max(100).default([]),
        author: Person,
        committer: Person,
        signature: omissible(Message),
      }),
    },
    async ({ message, tree, parents, author, committer = author, signature }, call) => {
      const wanted = parents.map((id) => ({ id, type: 'commit' as const }));
      await requireObjects(await call.open(), [{ id: tree, type: 'tree' }, ...wanted]);
      const people = { author: identityOf(call, author), committer: identityOf(call, committer) };
      const content = formatCommit({ tree, parents, message, ...people }, signature);
      const sha = await storeObjects(call, (objects) => objects.add('commit', content));
      return created(gitCommitObject(call.links, parseCommit(sha, content)));
    },
  ),

  repositoryRoute(
    'GET /git/tags/:sha',
    { ...reads('contents'), input: ById },
    async ({ sha }, { open, links }) => {
      const git = await open();
      await objectOf(git, sha, 'tag');
      return json(gitTagObject(links, await readTag(git, sha)));
    },
  ),

  repositoryRoute(
    'POST /git/tags',
    {
      ...PUSHES,
      input: z.object({
        tag: z.string().refine((name) => isRefName(TAGS + name), "not a tag's name"),
        message: Message,
        object: Sha,
        type: z.enum(['commit', 'tree', 'blob', 'tag']),
        tagger: Person,
      }),
    },
    async ({ tag: name, message, object, type, tagger }, call) => {
      await requireObjects(await call.open(), [{ id: object, type }]);
      const content = formatTag({ name, message, object, type, tagger: identityOf(call, tagger) });
      const sha = await storeObjects(call, (objects) => objects.add('tag', content));
      return created(gitTagObject(call.links, parseTag(sha, content)));
    },
  ),
];

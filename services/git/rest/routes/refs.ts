/** Branches, tags and refs. */
import * as z from 'zod';
import { contains } from '../../../../cells/git/merge/ancestry.ts';
import { Nothing } from '../../../../protocol/core/route.ts';
import { nodeId } from '../../../../protocol/git/github-objects.ts';
import { rulesFor } from '../../../../protocol/git/protection.ts';
import { isRefName } from '../../../../protocol/git/ref-names.ts';
import { NO_OBJECT } from '../../../../protocol/git/refs.ts';
import { notFound, unprocessable } from '../core/errors.ts';
import { Sha } from '../core/input.ts';
import { refuseEmpty } from '../core/lookups.ts';
import { Page } from '../core/paging.ts';
import { created, json, NO_CONTENT, type Reply } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute } from '../core/route.ts';
import { changeRef, PUSHES } from '../core/writes.ts';
import { readCommit } from '../plumbing/commits.ts';
import { describeObject, describeObjects, type ObjectInfo } from '../plumbing/objects.ts';
import type { GitReader } from '../plumbing/reader.ts';
import { BRANCHES, peeled, refsBelow, TAGS } from '../plumbing/revisions.ts';
import { branchObject, commitObject, refObject } from '../shapes/commits.ts';

/** Without `refs/`, as in `heads/main`. */
const Named = z.object({
  ref: z
    .string()
    .default('')
    .transform((ref) => `refs/${ref}`),
});

/** GitHub gives all the refs that match, unless a page is asked for. */
const MATCHES_AT_ONCE = 10_000;

const byVersion = new Intl.Collator('en', { numeric: true });

async function listMatching(git: GitReader, prefix: string, { links, url }: RepositoryCall): Promise<Reply> {
  const [page, all] = [
    new Page(url, { usual: MATCHES_AT_ONCE, most: MATCHES_AT_ONCE }),
    refsBelow(git, prefix),
  ];
  const refs = page.of(all);
  const objects = await describeObjects(
    git,
    refs.map(({ id }) => id),
  );
  return page.reply(
    refs.map(({ ref, id }, n) => refObject(links, ref, objects[n]?.type ?? 'commit', id)),
    all.length,
  );
}

async function getRef(git: GitReader, ref: string, { links }: RepositoryCall): Promise<Reply> {
  refuseEmpty(git);
  const id = git.refs.get(ref) ?? notFound();
  // A branch can hold nothing else.
  const type = ref.startsWith(BRANCHES) ? 'commit' : (await existing(git, id)).type;
  return json(refObject(links, ref, type, id));
}

async function existing(git: GitReader, sha: string): Promise<ObjectInfo> {
  return (await describeObject(git, sha)) ?? unprocessable('Object does not exist');
}

export const refRoutes = [
  repositoryRoute(
    'GET /branches',
    { ...reads('contents'), input: z.object({ protected: z.stringbool().optional() }) },
    async (input, { open, links, url, repository }) => {
      const isProtected = ({ ref }: { ref: string }) => rulesFor(repository, ref) !== undefined;
      const branches = refsBelow(await open(), BRANCHES).filter(
        (branch) => input.protected === undefined || input.protected === isProtected(branch),
      );
      return new Page(url).list(branches, (branch) => branchObject({ links, repository }, branch));
    },
  ),

  repositoryRoute(
    'GET /branches/:branch+',
    { ...reads('contents'), input: z.object({ branch: z.string() }) },
    async ({ branch }, { open, links, repository }) => {
      const [git, rules] = [await open(), rulesFor(repository, BRANCHES + branch)];
      const contexts = rules?.checks ?? [];
      const commit = await readCommit(git, git.refs.get(BRANCHES + branch) ?? notFound('Branch not found'));
      return json({
        name: branch,
        commit: commitObject(links, commit),
        _links: { self: links.api('branches', branch), html: links.web('tree', branch) },
        protected: rules !== undefined,
        protection: {
          enabled: rules !== undefined,
          required_status_checks: {
            enforcement_level: contexts.length > 0 ? 'everyone' : 'off',
            contexts,
            checks: contexts.map((context) => ({ context, app_id: null })),
          },
        },
        protection_url: links.api('branches', branch, 'protection'),
      });
    },
  ),

  repositoryRoute('GET /tags', { ...reads('contents'), input: Nothing }, async (_, { open, links, url }) => {
    const [git, page] = [await open(), new Page(url)];
    // Scripts take the first for the newest version.
    const all = refsBelow(git, TAGS).sort((a, b) => byVersion.compare(b.ref, a.ref));
    const tags = (await peeled(git, page.of(all))).map(({ ref, id }) => ({
      name: ref.slice(TAGS.length),
      node_id: nodeId('Ref', encodeURIComponent(ref)),
      commit: { sha: id, url: links.api('commits', id) },
      zipball_url: links.api('zipball', ref),
      tarball_url: links.api('tarball', ref),
    }));
    return page.reply(tags, all.length);
  }),

  repositoryRoute('GET /git/ref/:ref+', { ...reads('contents'), input: Named }, async ({ ref }, call) =>
    getRef(await call.open(), ref, call),
  ),

  repositoryRoute(
    'GET /git/matching-refs/:ref(.*)',
    { ...reads('contents'), input: Named },
    async ({ ref }, call) => {
      const git = await call.open();
      refuseEmpty(git);
      return listMatching(git, ref, call);
    },
  ),

  // The older form of both, which is also each ref's `url`.
  repositoryRoute('GET /git/refs/:ref*', { ...reads('contents'), input: Named }, async ({ ref }, call) => {
    const git = await call.open();
    const isPrefix = !git.refs.has(ref) && !git.refs.keys(ref).next().done;
    return isPrefix ? listMatching(git, ref, call) : getRef(git, ref, call);
  }),

  repositoryRoute(
    'POST /git/refs',
    { ...PUSHES, input: z.object({ ref: z.string(), sha: Sha }) },
    async ({ ref, sha }, call) => {
      if (!isRefName(ref) || ref.split('/').length < 3) {
        unprocessable(`${ref} is not a valid ref name. It must be whole, as refs/heads/main is`);
      }
      const { type } = await changeRef(call, ref, async (git, before) => {
        if (before) unprocessable('Reference already exists');
        return { ...(await existing(git, sha)), after: sha };
      });
      return created(refObject(call.links, ref, type, sha));
    },
  ),

  repositoryRoute(
    'PATCH /git/refs/:ref+',
    { ...PUSHES, input: Named.extend({ sha: Sha, force: z.boolean().default(false) }) },
    async ({ ref, sha, force }, call) => {
      const { type } = await changeRef(call, ref, async (git, before) => {
        if (!before) unprocessable('Reference does not exist');
        const object = await existing(git, sha);
        if (!force && !(await contains(git, sha, before))) unprocessable('Update is not a fast forward');
        return { ...object, after: sha };
      });
      return json(refObject(call.links, ref, type, sha));
    },
  ),

  repositoryRoute('DELETE /git/refs/:ref+', { ...PUSHES, input: Named }, async ({ ref }, call) => {
    await changeRef(call, ref, async (_git, before) => ({
      after: before ? NO_OBJECT : unprocessable('Reference does not exist'),
    }));
    return NO_CONTENT;
  }),
];

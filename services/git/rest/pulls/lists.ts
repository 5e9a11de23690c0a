/** Lists of pull requests: a repository's, a commit's, and the caller's own. */
import { memoize } from 'es-toolkit';
import pMap from 'p-map';
import * as z from 'zod';
import { BRANCHES, PULLS } from '../../../../cells/git/log/ref-names.ts';
import { arrivalOf, contains } from '../../../../cells/git/merge/ancestry.ts';
import { FAN_OUT } from '../../../../cells/platform/runtime/batches.ts';
import { issueObject, pullObject, type View } from '../../../../cells/pulls/core/github-objects.ts';
import { labelNamed, listLabels } from '../../../../cells/pulls/core/labels.ts';
import { mergedAs } from '../../../../cells/pulls/core/merged.ts';
import { listOpenPulls } from '../../../../cells/pulls/core/open-pulls.ts';
import { linksOf } from '../../../../cells/pulls/core/outbox.ts';
import { headNameOf, isFork, type Pull } from '../../../../cells/pulls/core/pull.ts';
import { type PullFacets, readPulls } from '../../../../cells/pulls/core/record.ts';
import { withTips } from '../../../../cells/pulls/core/refs.ts';
import { type Found, pullsFor, selectPulls } from '../../../../cells/pulls/listing.ts';
import { Nothing } from '../../../../protocol/core/route.ts';
import { omissible, Time } from '../core/input.ts';
import { commitIdOf } from '../core/lookups.ts';
import { Page } from '../core/paging.ts';
import { json, type Reply } from '../core/replies.ts';
import { OWN_TENANT, type RepositoryCall, reads, repositoryRoute, route, signedIn } from '../core/route.ts';
import { memberOf } from '../core/settings.ts';
import { COMPARED_COMMITS } from '../routes/commits.ts';
import { type Opened, openCopy, teamsOf, viewOf } from './calls.ts';
import { branchNamed } from './pulls.ts';

/** That are looked at for one commit. */
const MOST_CANDIDATES = 100;

const Filters = z.object({
  state: omissible(z.enum(['open', 'closed', 'merged', 'all'])),
  head: omissible(z.string()),
  base: omissible(z.string()),
  creator: omissible(z.string()),
  labels: omissible(z.string()),
  since: omissible(Time),
  sort: omissible(z.enum(['created', 'updated', 'popularity', 'comments', 'long-running'])),
  direction: omissible(z.enum(['asc', 'desc'])),
});
type Filters = z.infer<typeof Filters>;

const SORTS = {
  created: 'created',
  updated: 'updated',
  popularity: 'comments',
  comments: 'comments',
  'long-running': 'created',
} as const;

function matcherOf(call: RepositoryCall, view: View, { head, base, creator, labels, since = 0 }: Filters) {
  const wanted = labels?.split(',').map((name) => labelNamed(view.labels, name.trim())?.id ?? 0) ?? [];
  // A proposal's topic is its author's to choose, so a branch's name never finds one.
  const hasHead = (pull: PullFacets, name: string) =>
    isFork(pull)
      ? name === `${pull.author.login}:${headNameOf(pull)}`
      : pull.head.branch === branchNamed(call, name);
  return (pull: PullFacets): boolean =>
    (!head || hasHead(pull, head)) &&
    (!base || pull.base.branch === branchNamed(call, base)) &&
    (!creator || pull.author.login.toLowerCase() === creator.toLowerCase()) &&
    wanted.every((id) => pull.labels.includes(id)) &&
    pull.updatedAt >= since;
}

async function list(
  filters: Filters,
  call: RepositoryCall,
  show: (view: View, pull: Pull) => unknown,
): Promise<Reply> {
  const { context, repository, url } = call;
  const { state = 'open', sort = 'created', direction = sort === 'created' ? 'desc' : 'asc' } = filters;
  const [view, page] = [await viewOf(call), new Page(url)];
  const selection = {
    state,
    sort: SORTS[sort],
    descending: direction === 'desc',
    matches: matcherOf(call, view, filters),
  };
  const { pulls, total } = await selectPulls(context.cell, repository, selection, page.range);
  const { refs } = await context.store.readRefs(repository);
  return page.reply(
    pulls.map((pull) => show(view, withTips(refs, pull))),
    total ?? { more: true },
  );
}

/** The one that brought a commit to the default branch ended at or soon after the commit by which it arrived. */
async function landedBy(
  { context, repository }: RepositoryCall,
  { copy, git }: Opened,
  sha: string,
  tip: string,
): Promise<number[]> {
  const arrival = await arrivalOf(copy, sha, tip);
  const later = await git.lines(['rev-list', '--first-parent', '--reverse', tip, `^${arrival}`]);
  const ends = [arrival, ...later.slice(0, COMPARED_COMMITS)];
  return (await mergedAs(context.cell, repository, ends)).slice(0, 1);
}

async function proposedBy(
  { context, repository }: RepositoryCall,
  { copy, git }: Opened,
  sha: string,
): Promise<number[]> {
  const heads = await git.lines([
    'for-each-ref',
    '--format=%(refname)',
    `--contains=${sha}`,
    `${PULLS}*/head`,
  ]);
  const open = await listOpenPulls(context.cell, repository);
  const numbers = [
    ...heads.map((ref) => Number(ref.split('/')[2])),
    ...open.filter((pull) => withTips(copy.refs, pull).head.sha === sha).map(({ number }) => number),
    ...(await mergedAs(context.cell, repository, [sha])),
  ];
  return [...new Set(numbers)].sort((a, b) => a - b).slice(0, MOST_CANDIDATES);
}

async function listForCommit({ ref }: { ref: string }, call: RepositoryCall): Promise<Reply> {
  const { context, repository, url } = call;
  const opened = await openCopy(call);
  const { copy, git } = opened;
  const [sha, tip] = [await commitIdOf(git, ref, 422), copy.refs.get(BRANCHES + repository.defaultBranch)];
  const hasLanded = tip !== undefined && (await contains(copy, tip, sha));
  const numbers = hasLanded ? await landedBy(call, opened, sha, tip) : await proposedBy(call, opened, sha);
  const found: Pull[] = [];
  for (const recorded of await readPulls(context.cell, repository, numbers)) {
    const pull = withTips(copy.refs, recorded);
    if (pull.state !== 'closed' && !(await contains(git, pull.base.sha, sha))) found.push(pull);
  }
  const view = await viewOf(call);
  return new Page(url).list(found, (pull) => pullObject(view, pull));
}

export const listRoutes = [
  repositoryRoute('GET /pulls', { ...reads('pull-requests'), input: Filters }, (filters, call) =>
    list(filters, call, pullObject),
  ),

  repositoryRoute('GET /issues', { ...reads('issues'), input: Filters }, (filters, call) =>
    list({ ...filters, direction: filters.direction ?? 'desc' }, call, issueObject),
  ),

  repositoryRoute(
    'GET /commits/:ref+/pulls',
    { ...reads('pull-requests'), input: z.object({ ref: z.string() }) },
    listForCommit,
  ),

  route('GET /waggle/pulls', { ...OWN_TENANT, input: Nothing }, async (_, call) => {
    const [{ cell }, caller] = [call.context, signedIn(call)];
    const { requested, authored } = await pullsFor(cell, memberOf(call), {
      author: caller.pusher,
      teams: teamsOf(caller),
    });
    const labelsOf = memoize(({ repository }: Found) => listLabels(cell, repository), {
      getCacheKey: ({ repository }) => repository.id,
    });
    const show = async (found: Found) => {
      const { repository, pull } = found;
      return pullObject(
        { links: linksOf(cell, repository), repository, labels: await labelsOf(found) },
        pull,
      );
    };
    return json({
      review_requested: await pMap(requested, show, FAN_OUT),
      authored: await pMap(authored, show, FAN_OUT),
    });
  }),
];

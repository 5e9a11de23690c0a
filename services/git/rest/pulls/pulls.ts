/** Opens, shows and edits one pull request, also as GitHub's routes for an issue see it. */
import * as z from 'zod';
import { BRANCHES, isReserved } from '../../../../cells/git/log/ref-names.ts';
import { mergeBaseOf } from '../../../../cells/git/merge/ancestry.ts';
import type { LocalCopy } from '../../../../cells/git/store.ts';
import { changePull, openPull } from '../../../../cells/pulls/core/change.ts';
import { diffBaseOf, ownCommitsOf } from '../../../../cells/pulls/core/diff-base.ts';
import { fullPullObject, issueObject } from '../../../../cells/pulls/core/github-objects.ts';
import { mergeabilityOf } from '../../../../cells/pulls/core/mergeability.ts';
import { PullExists } from '../../../../cells/pulls/core/open-pulls.ts';
import { wake } from '../../../../cells/pulls/core/outbox.ts';
import { headNameOf, type Pull } from '../../../../cells/pulls/core/pull.ts';
import { headRefOf, withTips } from '../../../../cells/pulls/core/refs.ts';
import { sizeOf } from '../../../../cells/pulls/core/size.ts';
import { associationOf } from '../../../../cells/pulls/listing.ts';
import { mergeableStateOf } from '../../../../cells/pulls/merging/mergeable-state.ts';
import { lastPushTo } from '../../../../cells/pulls/merging/pushes.ts';
import { requireOwnOrWriter } from '../../../../cells/pulls/reviews/writing.ts';
import { asTitle, TITLE_LENGTH } from '../../../../protocol/pulls/objects.ts';
import { RestError, validationFailed } from '../core/errors.ts';
import { omissible } from '../core/input.ts';
import { asMedia, created, json, type Reply } from '../core/replies.ts';
import { BESIDE_PAGES, type RepositoryCall, reads, repositoryRoute } from '../core/route.ts';
import { readDiff, readPatches } from '../plumbing/diffs.ts';
import { OnPull, openCopy, openPullOf, participantOf, pullOf, Text, takesPart, viewOf } from './calls.ts';
import { idsFor, LabelNames } from './labels.ts';

const Title = z.string().transform(asTitle).pipe(z.string().min(1).max(TITLE_LENGTH));
const Branch = z.string().min(1).max(1000);
const Description = Text.nullable().transform((text) => text ?? '');

const NewPull = z.object({
  title: Title,
  head: Branch,
  base: Branch,
  body: Description.optional(),
  draft: omissible(z.boolean()),
});

const CommonEdits = OnPull.extend({
  title: omissible(Title),
  body: Description.optional(),
  state: omissible(z.enum(['open', 'closed'])),
});
const PullEdits = CommonEdits.extend({ base: omissible(Branch), draft: omissible(z.boolean()) });
const IssueEdits = CommonEdits.extend({ labels: omissible(LabelNames) });

/** The messages are GitHub's, where scripts are known to compare them. */
function refuse(field: string, message: string, code: 'custom' | 'invalid' = 'custom'): never {
  return validationFailed({ resource: 'PullRequest', field, code, message });
}

/** GitHub's clients may write `OWNER:BRANCH`, and the whole ref. */
export function branchNamed({ repository }: RepositoryCall, name: string): string {
  const [owner, branch = name] = name.split(':', 2);
  return (owner?.toLowerCase() === repository.tenant ? branch : name).replace(/^refs\/heads\//, '');
}

function tipOf(copy: LocalCopy, field: string, branch: string): { branch: string; sha: string } {
  if (isReserved(BRANCHES + branch)) refuse(field, `${branch} belongs to the merge queue`, 'invalid');
  const sha = copy.refs.get(BRANCHES + branch) ?? refuse(field, `There is no branch ${branch}`, 'invalid');
  return { branch, sha };
}

async function requireChanges(copy: LocalCopy, pull: Pick<Pull, 'head' | 'base'>): Promise<void> {
  const [{ head, base }, name] = [pull, headNameOf(pull)];
  const fork = await mergeBaseOf(copy, head.sha, [base.sha]);
  if (!fork) refuse('base', `The ${name} branch has no history in common with ${base.branch}`);
  if (fork === head.sha) refuse('base', `No commits between ${base.branch} and ${name}`);
}

function asOnGitHub({ repository }: RepositoryCall, error: unknown): never {
  if (!(error instanceof PullExists)) throw error;
  return refuse(
    'head',
    `A pull request already exists for ${repository.tenant}:${error.head}. It is #${error.number}.`,
  );
}

async function shown(call: RepositoryCall, copy: LocalCopy, recorded: Pull) {
  const { context, repository } = call;
  const pull = withTips(copy.refs, recorded);
  const { mergeable, commit, conflicts } = await mergeabilityOf(copy, recorded);
  if (mergeable === null && pull.state === 'open') await wake(context.cell, repository, pull.number);
  const size = await sizeOf(copy, pull, context.signal);
  const object = fullPullObject(await viewOf(call), { ...pull, size }, { mergeable });
  return {
    ...object,
    ...(pull.state === 'open' && { merge_commit_sha: commit ?? null }),
    ...(object.mergeable_state === 'clean' && {
      mergeable_state: await mergeableStateOf(context.cell, copy, repository, pull),
    }),
    conflicts,
  };
}

async function show({ number }: { number: number }, call: RepositoryCall): Promise<Reply> {
  const { media } = call;
  if (media !== 'diff' && media !== 'patch') {
    const pull = await pullOf(call, number);
    return json(await shown(call, (await openCopy(call)).copy, pull));
  }
  const { copy, git, pull } = await openPullOf(call, number);
  if (media === 'patch') return asMedia(media, await readPatches(git, await ownCommitsOf(copy, pull)));
  return asMedia(media, await readDiff(git, [await diffBaseOf(copy, pull), pull.head.sha]));
}

async function create(input: z.infer<typeof NewPull>, call: RepositoryCall): Promise<Reply> {
  const { context, repository, role } = call;
  const { author } = participantOf(call);
  const { copy } = await openCopy(call);
  const head = tipOf(copy, 'head', branchNamed(call, input.head));
  const base = tipOf(copy, 'base', branchNamed(call, input.base));
  await requireChanges(copy, { head, base });
  const association = await associationOf(context.cell, repository, author, role);
  const lastPush = await lastPushTo(context.cell, repository, BRANCHES + head.branch, copy.sequence);
  const given = { ...input, head, base, author, association, lastPush };
  const pull = await openPull(context.cell, repository, given).catch((error: unknown) =>
    asOnGitHub(call, error),
  );
  return created(await shown(call, copy, pull));
}

/** With the state and the base that are asked for. One that is reopened takes up its branches where they are now. */
async function moved(
  { context, repository }: RepositoryCall,
  copy: LocalCopy,
  pull: Pull,
  state = pull.state,
  branch = pull.base.branch,
): Promise<Pull> {
  const isRetargeted = branch !== pull.base.branch;
  if (pull.state === 'merged' && state === 'open')
    refuse('state', 'A merged pull request cannot be reopened');
  if (isRetargeted && state !== 'open')
    refuse('base', 'Cannot change the base branch of a closed pull request.');
  if (pull.state === 'merged') return pull;
  // Its diff stays what it was at this moment.
  if (state !== 'open') return { ...withTips(copy.refs, pull), state };
  if (pull.state === 'open' && !isRetargeted) return pull;

  const sha =
    copy.refs.get(headRefOf(pull)) ?? refuse('state', `The ${headNameOf(pull)} branch has been deleted`);
  const [head, base] = [{ ...pull.head, sha }, tipOf(copy, 'base', branch)];
  await requireChanges(copy, { head, base });
  // A push to an open one is for the test merge's worker to record.
  if (pull.state === 'open') return { ...pull, base };
  const lastPush = await lastPushTo(context.cell, repository, headRefOf(pull), copy.sequence);
  return { ...pull, state, base, head, lastPush };
}

async function edit(
  call: RepositoryCall,
  copy: LocalCopy,
  { number, state, base, ...edits }: z.infer<typeof PullEdits> & { labels?: number[] },
): Promise<Pull> {
  const who = participantOf(call);
  return changePull(call.context.cell, call.repository, number, async (pull) => {
    requireOwnOrWriter(who, pull, 'pull request');
    const next = await moved(call, copy, pull, state, base && branchNamed(call, base));
    const { title = pull.title, body = pull.body, draft = pull.draft, labels = pull.labels } = edits;
    if (draft !== pull.draft && next.state !== 'open') refuse('draft', `#${number} is ${next.state}`);
    return { pull: { ...next, title, body, draft, labels }, by: who.author };
  }).catch((error: unknown) => asOnGitHub(call, error));
}

export const pullRoutes = [
  repositoryRoute('POST /pulls', { ...takesPart('pull-requests'), input: NewPull }, create),
  repositoryRoute('GET /pulls/:number', { ...reads('pull-requests'), input: OnPull }, show),

  repositoryRoute(
    'PATCH /pulls/:number',
    { ...takesPart('pull-requests'), input: PullEdits },
    async (edits, call) => {
      const { copy } = await openCopy(call);
      return json(await shown(call, copy, await edit(call, copy, edits)));
    },
  ),

  repositoryRoute('GET /issues/:number', { ...reads('issues'), input: OnPull }, async ({ number }, call) =>
    json(issueObject(await viewOf(call), await pullOf(call, number))),
  ),

  repositoryRoute(
    'PATCH /issues/:number',
    { ...takesPart('issues'), input: IssueEdits },
    async ({ labels: names, ...edits }, call) => {
      if (names && !participantOf(call).isWriter)
        throw new RestError(403, 'Changing labels needs the role write');
      const labels = names && (await idsFor(call, edits.number, names));
      const pull = await edit(call, (await openCopy(call)).copy, { ...edits, labels });
      return json(issueObject(await viewOf(call), pull));
    },
  ),

  ...(['diff', 'patch'] as const).map((media) =>
    repositoryRoute(`GET /pull/:number.${media}`, { ...BESIDE_PAGES, input: OnPull }, (input, call) =>
      show(input, { ...call, media }),
    ),
  ),
];

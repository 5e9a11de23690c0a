/** What the routes of pull requests share: their input, their caller, and the pull request that a path names. */
import * as z from 'zod';
import type { GitCaller, GitNeed } from '../../../../cells/access/git-access.ts';
import type { LocalCopy } from '../../../../cells/git/store.ts';
import type { View } from '../../../../cells/pulls/core/github-objects.ts';
import { listLabels } from '../../../../cells/pulls/core/labels.ts';
import type { Pull } from '../../../../cells/pulls/core/pull.ts';
import { readPull } from '../../../../cells/pulls/core/record.ts';
import { withTips } from '../../../../cells/pulls/core/refs.ts';
import type { Conversation, Participant } from '../../../../cells/pulls/reviews/writing.ts';
import { JOB_LOGIN, type Pusher } from '../../../../protocol/git/refs.ts';
import { includesRole } from '../../../../protocol/git/repositories.ts';
import { TEXT_LENGTH } from '../../../../protocol/pulls/objects.ts';
import { notFound } from '../core/errors.ts';
import { Id } from '../core/input.ts';
import { type RepositoryCall, signedIn } from '../core/route.ts';
import { Message } from '../core/writes.ts';
import { GitReader } from '../plumbing/reader.ts';

export const OnPull = z.object({ number: Id });
export const OnEntry = z.object({ id: Id });
export const OnPullEntry = z.object({ number: Id, id: Id });

/** GitHub's limit. */
export const Text = Message.max(TEXT_LENGTH);
export const Body = Text.regex(/\S/, 'it cannot be blank');

/** For what a reader may do too, such as commenting. */
export const takesPart = (scope: GitNeed['scope']): { need: GitNeed } => ({
  need: { role: 'read', scope, changes: true },
});

/** All jobs are one author, as on GitHub, so that a workflow finds what its last run wrote. */
export function authorOf({ pusher }: GitCaller): Pusher {
  return pusher.kind === 'job' ? { ...pusher, id: JOB_LOGIN } : pusher;
}

export const viewerOf = ({ caller, repository }: RepositoryCall): Pusher | undefined =>
  caller?.member.tenant === repository.tenant ? authorOf(caller) : undefined;

export const teamsOf = ({ member }: GitCaller): string[] => member.person?.teams.map(({ id }) => id) ?? [];

export function participantOf(call: RepositoryCall): Participant {
  const caller = signedIn(call);
  return { author: authorOf(caller), isWriter: includesRole(call.role, 'write'), teams: teamsOf(caller) };
}

export function conversationOf(call: RepositoryCall, number: number): Conversation {
  return { cell: call.context.cell, repository: call.repository, number, who: participantOf(call) };
}

export async function pullOf({ context, repository }: RepositoryCall, number: number): Promise<Pull> {
  return (await readPull(context.cell, repository, number)) ?? notFound();
}

export async function viewOf({ context, links, repository }: RepositoryCall): Promise<View> {
  return { links, repository, labels: await listLabels(context.cell, repository) };
}

export interface Opened {
  copy: LocalCopy;
  git: GitReader;
}

export async function openCopy({ context, held, repository }: RepositoryCall): Promise<Opened> {
  const copy = held.use(await context.store.open(repository));
  return { copy, git: new GitReader(copy, repository.defaultBranch, context.signal) };
}

/** The record follows a push within moments. Whoever has just pushed sees their commit at once. */
export async function openPullOf(call: RepositoryCall, number: number): Promise<Opened & { pull: Pull }> {
  const recorded = await pullOf(call, number);
  const opened = await openCopy(call);
  return { ...opened, pull: withTips(opened.copy.refs, recorded) };
}

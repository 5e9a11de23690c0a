/** A merge that was asked for before the rules allowed it. It lands in the name of whoever asked, while they still may. */
import { ApiError } from '../../protocol/core/errors.ts';
import type { Pusher } from '../../protocol/git/refs.ts';
import { isLive, tokenWithId } from '../identity/tokens.ts';
import type { Cell } from '../platform/cell.ts';
import type { RepositoryRecord } from '../repositories/hosted/catalog.ts';
import { scopeOf } from '../repositories/scope.ts';
import { changePull } from './core/change.ts';
import { isFork, type Pull } from './core/pull.ts';
import { readPull } from './core/record.ts';
import { type LandOrder, land } from './land.ts';
import type { MergeContext } from './merging/context.ts';
import { pushersSince } from './merging/pushes.ts';
import { AlreadyEnded, BranchChanged, MergeRefused, requireReady } from './merging/refusals.ts';
import { findWriter } from './requirements/code-owners.ts';

type AutoMerge = NonNullable<Pull['autoMerge']>;

export async function enableAutoMerge(
  cell: Cell,
  repository: RepositoryRecord,
  { number }: Pull,
  { sha, base, method, by, urgent, options: mergeOptions }: LandOrder,
): Promise<void> {
  await changePull(cell, repository, number, (pull) => {
    requireReady(pull, pull.head.sha, { sha, base });
    const autoMerge = { by, method, urgent, head: sha, base, at: cell.clock.now() };
    const action = 'auto_merge_enabled';
    return {
      by,
      pull: { ...pull, autoMerge, mergeOptions },
      events: [{ action }],
      timeline: [{ event: action }],
    };
  });
}

/** Leaves alone one that has been asked for since `seen` was. */
export async function disableAutoMerge(
  cell: Cell,
  repository: RepositoryRecord,
  seen: Pull,
  reason: string,
  by?: Pusher,
): Promise<void> {
  await changePull(cell, repository, seen.number, (pull) => {
    if (!isStillOn(pull, seen)) return undefined;
    const [action, fields] = ['auto_merge_disabled', { reason }];
    const next = { ...pull, autoMerge: undefined, mergeOptions: undefined };
    return { by, pull: next, events: [{ action, fields }], timeline: [{ event: action, fields }] };
  });
}

/** Changes it with no event: it has a later head, or the queue has taken over. */
export async function replaceAutoMerge(
  cell: Cell,
  repository: RepositoryRecord,
  seen: Pull,
  autoMerge: AutoMerge | undefined,
): Promise<void> {
  await changePull(cell, repository, seen.number, (pull) =>
    isStillOn(pull, seen) ? { pull: { ...pull, autoMerge } } : undefined,
  );
}

function isStillOn({ autoMerge }: Pull, seen: Pull): boolean {
  return autoMerge !== undefined && autoMerge.at === seen.autoMerge?.at;
}

export async function tryAutoMerge(
  context: MergeContext,
  repository: RepositoryRecord,
  number: number,
): Promise<void> {
  const { cell } = context;
  const pull = await readPull(cell, repository, number);
  if (!pull?.autoMerge) return;
  const { autoMerge, head, mergeOptions: options } = pull;
  const objection = await whyCalledOff(context, repository, pull, autoMerge);
  if (objection) return disableAutoMerge(cell, repository, pull, objection);
  if (autoMerge.head !== head.sha)
    await replaceAutoMerge(cell, repository, pull, { ...autoMerge, head: head.sha });

  try {
    const order = { ...autoMerge, sha: head.sha, options, isAutomatic: true };
    const { outcome } = await land(context, repository, pull, order);
    // Or it would come back by itself each time that the queue removes it.
    if (outcome === 'queued') await replaceAutoMerge(cell, repository, pull, undefined);
  } catch (error) {
    // Whatever changed it has a message of its own.
    if (error instanceof BranchChanged || error instanceof AlreadyEnded) return;
    if (!(error instanceof ApiError) || error.retryable) throw error;
    await disableAutoMerge(
      cell,
      repository,
      pull,
      error instanceof MergeRefused ? error.reason : error.message,
    );
  }
}

async function whyCalledOff(
  { cell, store }: MergeContext,
  repository: RepositoryRecord,
  pull: Pull,
  { by, head, base }: AutoMerge,
): Promise<string | undefined> {
  if (pull.draft) return 'it was made a draft';
  if (pull.base.branch !== base) return 'its base was changed';
  // A job's right was checked when it asked, and its token is not meant to last.
  if (by.kind !== 'job' && !(await mayMerge(cell, repository, by))) return `${by.login} may no longer merge`;
  if (pull.head.sha === head) return undefined;

  const { sequence } = await store.readRefs(repository);
  const pushers = await pushersSince(cell, repository, pull, head, sequence);
  if (!pushers) return 'its head was changed';
  for (const pusher of pushers) {
    // To push to a branch, a job needs the permission that also lets it merge.
    const isTrusted = pusher.kind === 'job' ? !isFork(pull) : await mayMerge(cell, repository, pusher);
    if (!isTrusted) return `${pusher.login} pushed to it, and may not merge`;
  }
  return undefined;
}

/** A deploy key may push, and never merge. */
async function mayMerge(cell: Cell, repository: RepositoryRecord, { kind, id }: Pusher): Promise<boolean> {
  if (kind === 'user') return (await findWriter(cell, repository, id)) !== undefined;
  const token = kind === 'token' && (await tokenWithId(cell, { tenant: repository.tenant }, id));
  if (!token || !isLive(token.view, cell.clock.now())) return false;
  const { role } = token.view.grant;
  return (
    (role === 'write' || role === 'tenant-admin') && (token.scopes?.includes(scopeOf(repository)) ?? true)
  );
}

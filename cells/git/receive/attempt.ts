/** Checks a received push against the repository, uploads its pack and commits it, as often as that takes. */
import { ApiError } from '../../../protocol/core/errors.ts';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import { NO_OBJECT } from '../../../protocol/git/refs.ts';
import { hostedWithId } from '../../repositories/hosted/catalog.ts';
import { gitObjects, newUploadId, uploadsFolder } from '../core/bucket.ts';
import { requireRoom } from '../core/usage.ts';
import type { CachedCopy } from '../disk/cached-copy.ts';
import { packFilesOf, upload } from '../disk/transfer.ts';
import { judge, type Proposal, type Refusals, refusalsOf, type Verdict } from '../log/judge.ts';
import { whyForbidden, whyUnfit } from '../log/ref-names.ts';
import { checkObjects } from './check-objects.ts';
import { refusedChanges, refusedCreations } from './protection.ts';
import type { PushRequest, StoredRepository } from './request.ts';
import { PackRefused } from './scan-pack.ts';
import type { SpooledPack } from './spool.ts';
import { findNewWorkflow } from './workflow-changes.ts';

/** A push that follows its ref advertisement this closely starts from what that read, which saves a query. */
const RECENT_MS = 10 * SECOND_MS;
/** Checking more than this twice would cost more than the query. */
const SMALL_PACK_BYTES = 1024 ** 2;
const MOST_TRIES = 5;
/** A push that has taken longer reads the repository's protection again. */
const RULES_MS = 2 * SECOND_MS;

const OUTDATED: Verdict = { kind: 'outdated' };

export interface ReceivedPush {
  copy: CachedCopy;
  /** As it was at `startedAt`. */
  repository: StoredRepository;
  startedAt: number;
  request: PushRequest;
  /** Absent too if it is empty. */
  pack?: SpooledPack;
}

export type Settled = Exclude<Verdict, { kind: 'outdated' }>;

/** Only a commit may rest on a state that is not known to be the latest. Whatever else that leads to is decided again. */
export async function settle(push: ReceivedPush): Promise<Settled> {
  const { log } = push.copy;
  const mayGuess = log.ageMs < RECENT_MS && (push.pack?.bytes ?? 0) < SMALL_PACK_BYTES;
  for (let tries = mayGuess ? 0 : 1; tries <= MOST_TRIES; tries++) {
    const isCurrent = tries > 0;
    if (isCurrent) await log.read();
    const verdict = await attempt(push, isCurrent);
    if (verdict.kind !== 'outdated') return verdict;
  }
  throw new ApiError('unavailable', 'the repository kept changing while the push was checked: try again');
}

async function attempt(push: ReceivedPush, isCurrent: boolean): Promise<Verdict> {
  const { copy, repository, request } = push;
  const { cell, known } = copy.log;
  const { id, pusher, updates, atomic, options, allowance, signal } = request;
  const { defaultBranch } = repository;
  const limits = cell.settings.git;

  /** Saves checking and uploading a pack that nothing would use. */
  function ifHopeless(refusals: Refusals): Verdict | undefined {
    const judged = judge(known.refs, { updates, atomic, refusals }, limits.refs);
    if (updates.length === 0 ? push.pack : judged.updates.length > 0) return undefined;
    return isCurrent ? { kind: 'unchanged', refusals: judged.refusals } : OUTDATED;
  }

  const earlier = known.recentPushes.find((recent) => recent.id === id);
  if (earlier) return { kind: 'repeated', sequence: earlier.sequence };
  await copy.log.passGate(known);
  // A push may take longer to arrive than a removed repository takes to be purged.
  if (known.sequence === 0) await reread(push);
  const isWaggle = allowance === 'reserved' || allowance === 'merge';
  const forbidden = refusalsOf(updates, (update) => whyForbidden(update, defaultBranch, isWaggle));
  const early = ifHopeless(new Map([...refusedChanges(repository, request), ...forbidden]));
  if (early) return early;

  await using held = await copy.objects.hold();
  await using scratch = copy.scratch();
  const isPushToBlame = () => isCurrent && held.isIntact();
  const tips = updates.flatMap(({ after }) => (after === NO_OBJECT ? [] : after));
  const pack = push.pack && { ...push.pack, id: newUploadId(cell) };
  if (pack) request.onProgress?.('Checking objects');
  const checked = await checkObjects({ scratch, held, pack, tips, limits, signal }).catch(
    (error: unknown) => {
      if (signal?.aborted || isPushToBlame()) throw error;
    },
  );
  if (!checked) return OUTDATED;
  const unfit = refusalsOf(updates, (update) => whyUnfit(update, checked.types.get(update.after)));
  if (unfit.size > 0 && !isPushToBlame()) return OUTDATED;
  const workflow =
    pusher.kind === 'job' &&
    (await findNewWorkflow(scratch.over(held), held.state.refs, [...checked.types.keys()], signal));
  const unauthorized = refusalsOf(
    workflow ? updates : [],
    () =>
      `a job's token cannot create or update the workflow ${workflow}: push with a person's token or a service token`,
  );
  // A rule holds for a push that was still arriving when it was made.
  const rules = cell.clock.now() - push.startedAt > RULES_MS ? await reread(push) : repository;
  const refusals = new Map([
    ...(await refusedCreations(scratch.over(held), held.state.refs, rules, request)),
    ...refusedChanges(rules, request),
    ...unauthorized,
    ...unfit,
    ...forbidden,
  ]);
  const late = ifHopeless(refusals);
  if (late) return late;

  signal?.throwIfAborted();
  const proposal: Proposal = {
    id,
    pusher,
    updates,
    atomic,
    options,
    refusals,
    defaultBranch,
    keep: updates.length === 0 ? checked.ids : undefined,
    collection: held.state.collection.sequence,
  };
  if (!pack) return await copy.log.commit(proposal);
  return await commitWithPack(push, proposal, { ...pack, objects: checked.objects }, scratch.objects);
}

async function reread({ copy, repository: { tenant, id } }: ReceivedPush): Promise<StoredRepository> {
  const repository = await hostedWithId(copy.log.cell, tenant, id);
  if (!repository) throw new ApiError('not-found', 'the repository has been removed');
  return repository;
}

/** The pack lies indexed in `dir`. */
async function commitWithPack(
  { copy, request }: ReceivedPush,
  proposal: Proposal,
  { id, bytes, objects }: SpooledPack & { id: string },
  dir: string,
): Promise<Verdict> {
  const { cell, repository } = copy.log;
  await requireRoom(cell, repository.tenant, bytes).catch((error: unknown) => {
    throw error instanceof ApiError && error.code === 'too-large' ? new PackRefused(error.message) : error;
  });
  request.onProgress?.('Storing objects');
  const stored = await upload(cell, repository, { id, dir, names: packFilesOf(id) }, request.signal);
  await using _offer = copy.objects.offer(stored, dir);
  const verdict = await copy.log.commit({ ...proposal, pack: { ...stored, objects } });
  if (verdict.kind !== 'committed') {
    const key = uploadsFolder(repository) + id;
    // Should this fail, the repository's upkeep deletes it.
    await gitObjects(cell)
      .remove(key)
      .catch(() => {});
  }
  return verdict;
}

/** Takes a push from its first byte to its answer. */
import { join } from 'node:path';
import { ApiError } from '../../../protocol/core/errors.ts';
import { RefUpdate } from '../../../protocol/git/refs.ts';
import type { CachedCopy } from '../disk/cached-copy.ts';
import { adoptDefaultBranch } from '../log/announce.ts';
import { pushesIn } from '../log/entry.ts';
import { LogMoved } from '../log/fence.ts';
import { type Refusals, refusalsOf } from '../log/judge.ts';
import type { RefLog } from '../log/ref-log.ts';
import { readDetail, readEntry } from '../log/stored.ts';
import { type Settled, settle } from './attempt.ts';
import type { Gate, PushOutcome, PushRequest, StoredRepository } from './request.ts';
import { PackRefused } from './scan-pack.ts';
import { spool } from './spool.ts';

export async function receivePush(
  copy: CachedCopy,
  repository: StoredRepository,
  request: PushRequest,
  gate?: Gate,
): Promise<PushOutcome> {
  const { id, pusher, updates, atomic, options, allowance, signal } = request;
  const startedAt = copy.log.cell.clock.now();
  // An entry that could not be read again would end the log.
  if (!updates.every((update) => RefUpdate.safeParse(update).success)) {
    throw new ApiError('invalid', 'a ref update must have two object ids of 40 hexadecimal digits');
  }
  await using scratch = copy.scratch();
  const path = join(scratch.dir, 'received');
  try {
    const received = request.pack && (await spool(request.pack, path, copy.log.cell.settings.git, signal));
    const verdict = await settle({
      copy,
      repository,
      startedAt,
      request,
      pack: received?.objects ? received : undefined,
    });
    return await outcomeOf(copy.log, request, verdict);
  } catch (error) {
    if (error instanceof LogMoved && gate) {
      const packFile = request.pack && path;
      return await gate.forward(copy.log.repository, {
        id,
        pusher,
        updates,
        atomic,
        options,
        allowance,
        signal,
        packFile,
      });
    }
    if (!(error instanceof PackRefused)) throw error;
    return {
      unpackError: error.message,
      results: updates.map(({ ref }) => ({ ref, refusal: 'unpacker error' })),
    };
  }
}

async function outcomeOf(log: RefLog, request: PushRequest, verdict: Settled): Promise<PushOutcome> {
  const { cell, repository } = log;
  const resultsOf = (refusals: Refusals) =>
    request.updates.map(({ ref }) => ({ ref, refusal: refusals.get(ref) }));
  if (verdict.kind === 'unchanged') return { results: resultsOf(verdict.refusals) };
  const { sequence } = verdict;
  if (verdict.kind === 'committed') {
    // So that a clone straight after the push checks it out. Should this fail, the entry's follow-up does it.
    await adoptDefaultBranch(cell, repository, verdict).catch(() => {});
    return { sequence, results: resultsOf(verdict.refusals) };
  }
  const entry = await readEntry(cell, repository, sequence);
  const first = entry && pushesIn(entry).find(({ id }) => id === request.id);
  const { updates = [] } = first ? await readDetail(cell, repository, first) : {};
  const made = new Map(updates.map(({ ref, after }) => [ref, after]));
  const why = ({ ref, before, after }: RefUpdate) =>
    before === after || made.get(ref) === after ? undefined : 'it was refused when this push was first sent';
  return { sequence, results: resultsOf(refusalsOf(request.updates, why)) };
}

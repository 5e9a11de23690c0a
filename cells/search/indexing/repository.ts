/** Brings one repository up to date, a branch at a time. A branch moves only once all its new blobs are in the engine. */
import { ApiError } from '../../../protocol/core/errors.ts';
import { size, sum } from '../../../protocol/core/numbers.ts';
import { EMPTY_TREE } from '../../../protocol/git/refs.ts';
import { INDEX_LIMITS } from '../../../protocol/search/index-status.ts';
import type { Git } from '../../git/disk/git.ts';
import { hostedWithId, type RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import type { Document, Segment } from '../engine.ts';
import { newDocuments } from './blobs.ts';
import { type BranchState, compareBranches, isBehind } from './branches.ts';
import type { Outcome, Step } from './step.ts';

export async function indexRepository(step: Step, id: number): Promise<Outcome> {
  const { cell, store, tenant, places, job } = step;
  const [repository, all] = await Promise.all([hostedWithId(cell, tenant, id), places.heads()]);
  const heads = all.filter((head) => head.repository === id);
  if (!repository) return heads.length > 0 ? moved(step, await places.drop(heads), 0) : {};

  const behind = compareBranches(repository, (await store.readRefs(repository)).refs, heads).filter(isBehind);
  const dropped = behind.flatMap(({ commit, head }) => (head && !commit ? head : []));
  if (dropped.length > 0) return { ...moved(step, await places.drop(dropped)), more: true };
  const next = behind.find(({ branch }) => branch === job.progress?.branch) ?? behind[0];
  if (!next?.commit) return {};
  const outcome = await advance(step, repository, { ...next, commit: next.commit });
  return { ...outcome, more: outcome.more || behind.length > 1 };
}

function moved({ cell }: Step, places: Segment[], collectInMs = cell.settings.git.upkeepMs): Outcome {
  const now = cell.clock.now();
  return { change: { places, movedAt: now }, requests: [{ names: ['collect'], at: now + collectInMs }] };
}

async function advance(
  step: Step,
  repository: RepositoryRecord,
  { branch, commit, head }: BranchState & { commit: string },
): Promise<Outcome> {
  const { cell, job, places, signal } = step;
  await using copy = await step.store.open(repository);
  // Git drops a commit some time after a force-push. The branch is then listed afresh.
  const has = await objectsAmong(copy, [head?.sha, job.progress?.to], signal);
  const base = head && has(head.sha) ? head : undefined;
  const from = base?.sha ?? EMPTY_TREE;
  // It keeps to the commit that it began with, or a busy branch would never be finished.
  const { to, offset: start } =
    job.progress?.branch === branch && job.progress.from === from && has(job.progress.to)
      ? job.progress
      : { to: commit, offset: 0 };

  const diff = await diffOf(copy, from, to, signal);
  const { documents, offset } = await newDocuments(step, copy, diff, start);
  const segments = await add(step, documents);
  if (offset < diff.length)
    return { change: { segments }, more: true, progress: { branch, from, to, offset } };

  const listing = base?.listing ?? Buffer.from(cell.random(6)).readUIntBE(0, 6);
  const target = { repository: repository.id, branch, listing, sha: to, files: base?.files ?? 0 };
  const { change, requests } = moved(step, await places.move(target, diff));
  return { change: { ...change, segments }, requests, more: to !== commit };
}

async function objectsAmong(
  copy: Git,
  candidates: (string | undefined)[],
  signal: AbortSignal,
): Promise<(id: string) => boolean> {
  const input = candidates.map((id) => (id ? `${id}\n` : '')).join('');
  if (!input) return () => false;
  const found = await Array.fromAsync(
    copy.lines(['cat-file', '--batch-check=%(objectname)'], { input, signal }),
  );
  return (id) => found.includes(id);
}

function diffOf(copy: Git, from: string, to: string, signal: AbortSignal): Promise<Buffer> {
  const options = { maxBytes: INDEX_LIMITS.diffBytes, signal };
  return copy.git(['diff-tree', '-r', '-z', '--no-renames', from, to], options).catch((error: unknown) => {
    if (!(error instanceof ApiError && error.code === 'too-large')) throw error;
    throw new ApiError(
      'too-large',
      `it has too many files: their list is over ${size(INDEX_LIMITS.diffBytes)}`,
    );
  });
}

async function add({ cell, engine, index, signal }: Step, documents: Document[]): Promise<Segment[]> {
  if (documents.length === 0) return index.segments;
  const { tenantBytes } = cell.settings.search;
  if (sum(index.segments, ({ bytes }) => bytes) >= tenantBytes) {
    throw new ApiError(
      'too-large',
      `the index has reached ${size(tenantBytes)}. The cell needs a higher search.tenantBytes, or OpenSearch`,
    );
  }
  return engine.add(index, documents, signal);
}

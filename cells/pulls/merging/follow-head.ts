/** Brings the records of open pull requests up to their refs: the head, and the verdict of the test merge. */
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { HOUR_MS } from '../../../protocol/core/time.ts';
import { contains } from '../../git/merge/ancestry.ts';
import type { Merged } from '../../git/merge/merge.ts';
import type { LocalCopy } from '../../git/store.ts';
import type { Cell } from '../../platform/cell.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { type Change, changePull } from '../core/change.ts';
import { wake } from '../core/outbox.ts';
import type { Pull } from '../core/pull.ts';
import { headRefOf } from '../core/refs.ts';
import { sizeOf } from '../core/size.ts';
import type { MergeContext } from './context.ts';
import { lastPushTo } from './pushes.ts';
import { isSettled, refreshTestMerges, type Tested } from './test-merges.ts';

/** Events name the record's test merge, which must not be far behind, and never so old that it has been collected. */
const RENEW_MS = HOUR_MS;
const AT_ONCE = { concurrency: 4, stopOnError: false };

type Verdict = Tested & { merged: Merged };

/** Returns those that have nothing to merge, for `endPulls`. */
export async function followHeads(
  context: MergeContext,
  repository: RepositoryRecord,
  pulls: Pull[],
): Promise<Pull[]> {
  const { cell, store } = context;
  const tested = await refreshTestMerges(context, repository, pulls);
  const news = tested.filter((each) => isNews(each, cell.clock.now()));
  const lost = tested.filter(({ isOvertaken }) => isOvertaken);
  if (news.length > 0) {
    await using copy = await store.open(repository, context.signal);
    const record = async (verdict: Verdict) => {
      if (!(await recordVerdict(cell, copy, repository, verdict))) lost.push(verdict);
    };
    await pMap(news, record, AT_ONCE);
    // Another instance may have found nothing to write for a later push, just before these were written.
    const { refs } = await store.readRefs(repository);
    lost.push(...news.filter((verdict) => !isSettled(refs, verdict)));
  }
  // One message is enough, since each leads to a look at all.
  if (lost[0]) await wake(cell, repository, lost[0].recorded.number);
  return tested.flatMap(({ recorded, merged }) => (merged ? [] : recorded));
}

function isNews(tested: Tested, now: number): tested is Verdict {
  const { recorded, current, merged, isOvertaken } = tested;
  if (!merged || isOvertaken) return false;
  const { head, base, commit, refusal, at = 0 } = recorded.testMerge ?? {};
  if (head !== current.head.sha || head !== recorded.head.sha) return true;
  if ('refusal' in merged) return refusal === undefined || base !== current.base.sha;
  return commit === undefined || (commit !== merged.commit && now - at > RENEW_MS);
}

/** False if the record has changed since it was read, and so may be newer than the verdict. */
async function recordVerdict(
  cell: Cell,
  copy: LocalCopy,
  repository: RepositoryRecord,
  verdict: Verdict,
): Promise<boolean> {
  const { recorded, current, merged, sequence } = verdict;
  const [head, base] = [current.head, current.base];
  const testMerge = { head: head.sha, base: base.sha, at: cell.clock.now(), ...merged };
  const push =
    head.sha === recorded.head.sha
      ? undefined
      : await lastPushTo(cell, repository, headRefOf(current), sequence);
  const effects = await effectsOf(copy, verdict);
  const size = recorded.testMerge?.head === head.sha ? recorded.size : await sizeOf(copy, current);
  const decisive = (pull: Pull) => [pull.state, pull.head.sha, pull.base.branch, pull.testMerge];
  let isUnchanged = true;
  await changePull(cell, repository, recorded.number, (pull) => {
    isUnchanged = isDeepStrictEqual(decisive(pull), decisive(recorded));
    if (!isUnchanged) return undefined;
    const lastPush = push ?? pull.lastPush;
    return { ...effects, by: push?.by, pull: { ...pull, head, base, lastPush, testMerge, size } };
  });
  return isUnchanged;
}

async function effectsOf(
  copy: LocalCopy,
  { recorded, current, merged }: Verdict,
): Promise<Pick<Change, 'events' | 'timeline'>> {
  const [before, after] = [recorded.head.sha, current.head.sha];
  const fields = { before, after };
  if (before === after) {
    // No workflow could run while it conflicted.
    const isResolved = recorded.testMerge?.refusal !== undefined && 'commit' in merged;
    return { events: isResolved ? [{ action: 'synchronize', fields }] : [] };
  }
  const isForced = !(await contains(copy, after, before));
  return { timeline: isForced ? [{ event: 'head_ref_force_pushed', fields }] : [] };
}

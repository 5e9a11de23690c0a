/**
 * The state of Waggle's own required checks on a hosted commit. It is read from the runs. Check runs would not do: they
 * are posted later, show one job of each name, and are shared by all pull requests that have the commit as their head.
 */
import { maxBy, memoize } from 'es-toolkit';
import pMap from 'p-map';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { type CommitRun, latestAttempt, runsOfCommit } from '../runs/of-commit.ts';
import { ROOT } from '../runs/run.ts';
import { Tree } from '../runs/tree.ts';
import { plansOf, shownUnder, viewOf } from '../views/view.ts';
import { isNameOf } from './naming.ts';
import { type TestRun, type Verdict, verdictOf, worstOf } from './verdicts.ts';

interface TestedPull {
  number: number;
  /** Both are short names. A change that was proposed through `refs/for/` has no head branch. */
  base: string;
  headBranch?: string;
  draft: boolean;
}

/** A pull request, or a merge group by its branch's full name. */
export type TestedChange = TestedPull | { ref: string };

/** `sha` is the pull request's head, or the group's commit. */
export async function ownChecksOn(
  cell: Cell,
  repository: RepositoryKey,
  sha: string,
  names: string[],
  change: TestedChange,
): Promise<(Verdict & { name: string })[]> {
  if (names.length === 0) return [];
  const entries = (await runsOfCommit(cell, repository, sha)).filter((entry) => tests(entry, change));
  const read = memoize((entry: CommitRun) => readTestRun(cell, repository.tenant, entry));

  async function judgeFile(name: string, own: CommitRun[]): Promise<Verdict> {
    const problem = maxBy(own, ({ createdAt }) => createdAt)?.problem;
    if (problem !== undefined) return { state: 'failed', reason: problem };
    const started = own.filter(({ problem }) => problem === undefined);
    const runs = await pMap(started, (entry) => read(entry), FAN_OUT);
    if (!runs.every((run) => run !== undefined)) return { state: 'pending' };
    const newestFirst = runs.sort((a, b) => b.tree.run.createdAt - a.tree.run.createdAt);
    return verdictOf(name, newestFirst);
  }

  return pMap(names, async (name) => {
    // A name has its file's trimmed and cut short, so several files can share it.
    const byFile = Map.groupBy(
      entries.filter((entry) => isNameOf(entry, name)),
      ({ file }) => file,
    );
    const verdicts = await pMap(byFile.values(), (own) => judgeFile(name, own));
    return { name, ...(worstOf(verdicts) ?? { state: 'missing' }) };
  });
}

/** A pull request's workflows come from its merge with its base, so a run for another base may have had other jobs. */
function tests({ event, ref, pull }: CommitRun, change: TestedChange): boolean {
  if ('ref' in change) return ref === change.ref && !pull;
  const { number, base, headBranch, draft } = change;
  if (event === 'push') return headBranch !== undefined && ref === `refs/heads/${headBranch}`;
  return pull?.number === number && pull.base === base && (draft || !pull.untilReady);
}

async function readTestRun(cell: Cell, tenant: string, entry: CommitRun): Promise<TestRun | undefined> {
  const run = await latestAttempt(cell, tenant, entry.run);
  if (!run) return undefined;
  const tree = new Tree(run);
  const plans = await plansOf(cell, tree);
  const jobs = shownUnder(tree, ROOT).map((address) => ({
    address,
    name: viewOf(tree, address, plans.get(address.node), undefined).name,
  }));
  return { tree, jobs, secondary: entry.pull?.secondary };
}

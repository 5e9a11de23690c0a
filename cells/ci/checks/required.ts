/**
 * The state of Waggle's own required checks on a hosted commit. It is read from the runs. Check runs would not do: they
 * are posted later, show one job of each name, and are shared by all pull requests that have the commit as their head.
 */
import { filterAsync, memoize } from 'es-toolkit';
import pMap from 'p-map';
import { isQueueBranch } from '../../../protocol/git/events.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { whyAbandoned } from '../runs/abandoned.ts';
import { type CommitRun, latestAttempt, runsOfCommit } from '../runs/of-commit.ts';
import { ROOT } from '../runs/run.ts';
import { Tree } from '../runs/tree.ts';
import { plansOf, shownUnder, viewOf } from '../views/view.ts';
import { isNameOf } from './naming.ts';
import { type TestRun, type Verdict, verdictOf } from './verdicts.ts';

export interface TestedPull {
  number: number;
  /** Both are short names. A change that was proposed through `refs/for/` has no head branch. */
  base: string;
  headBranch?: string;
  draft: boolean;
}

/** With `pull`, the commit is that pull request's head. Without it, the commit is a merge group's. */
export async function ownChecksOn(
  cell: Cell,
  repository: RepositoryKey,
  sha: string,
  names: string[],
  pull?: TestedPull,
): Promise<(Verdict & { name: string })[]> {
  if (names.length === 0) return [];
  const listed = await runsOfCommit(cell, repository, sha);
  const entries = pull
    ? listed.filter((entry) => isOfPull(entry, pull))
    : await filterAsync(
        listed.filter((entry) => isQueueBranch(entry.ref) && !entry.pull),
        async (entry) => (await whyAbandoned(cell, repository, { ...entry, sha })) === undefined,
      );
  const read = memoize((id: string) => readTestRun(cell, repository.tenant, id));
  return pMap(names, async (name): Promise<Verdict & { name: string }> => {
    const own = entries.filter((entry) => isNameOf(entry, name));
    const runs = await pMap(own, ({ run }) => read(run), FAN_OUT);
    if (!runs.every((run) => run !== undefined)) return { name, state: 'pending' };
    return {
      name,
      ...verdictOf(
        name,
        runs.sort((a, b) => b.tree.run.createdAt - a.tree.run.createdAt),
      ),
    };
  });
}

/** A pull request's workflows come from its merge with its base, so a run for another base may have had other jobs. */
function isOfPull({ event, ref, pull: tested }: CommitRun, pull: TestedPull): boolean {
  if (event === 'push') return pull.headBranch !== undefined && ref === `refs/heads/${pull.headBranch}`;
  return tested?.number === pull.number && tested.base === pull.base && (pull.draft || !tested.untilReady);
}

async function readTestRun(cell: Cell, tenant: string, id: string): Promise<TestRun | undefined> {
  const run = await latestAttempt(cell, tenant, id);
  if (!run) return undefined;
  const tree = new Tree(run);
  const plans = await plansOf(cell, tree);
  const jobs = shownUnder(tree, ROOT).map((address) => ({
    address,
    name: viewOf(tree, address, plans.get(address.node), undefined).name,
  }));
  return { tree, jobs };
}

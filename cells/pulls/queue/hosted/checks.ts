/** What a merge group must pass, and whether it has. */
import { ForgeRefused } from '../../../../forge/errors.ts';
import { isOwnCheckName } from '../../../../protocol/git/checks.ts';
import { rulesFor } from '../../../../protocol/git/protection.ts';
import type { RequiredCheck } from '../../../../protocol/pulls/requirements.ts';
import { immutable } from '../../../platform/cached.ts';
import type { Cell } from '../../../platform/cell.ts';
import { hostedWithId, type RepositoryRecord } from '../../../repositories/hosted/catalog.ts';
import { expectedChecks } from '../../../sources/hosted/expected-checks.ts';
import { checksOn } from '../../requirements/checks.ts';
import type { CheckResult } from '../decisions/facts.ts';
import { type Group, refOf } from '../decisions/queue.ts';

/** Each look at a queue asks this of each group. The size is a guess at that of a commit's job names. */
const expectedAt = immutable(
  async (cell: Cell, tenant: string, id: number, sha: string, base: string) => {
    const repository = await hostedWithId(cell, tenant, id);
    return repository && expectedChecks(cell, repository, { sha, base });
  },
  () => 10_000,
);

export function namedChecks(repository: RepositoryRecord, branch: string): string[] {
  return rulesFor(repository, refOf({ branch }))?.checks ?? [];
}

/**
 * The checks that a commit must pass to land on `branch`, or a clause that says why it never can. Where the rules name
 * none, they are all the workflows that `merge_group` starts. Only a repository with no workflow at all needs none.
 */
export async function requiredOf(
  cell: Cell,
  repository: RepositoryRecord,
  branch: string,
  { sha, base }: Pick<Group, 'sha' | 'base'>,
): Promise<{ names: string[] } | { never: string }> {
  const at = (commit: string) => expectedAt(cell, repository.tenant, repository.id, commit, branch);
  const names = namedChecks(repository, branch);
  // Posted statuses owe nothing to the workflows, which then need not be readable.
  if (names.length > 0 && !names.some(isOwnCheckName)) return { names };
  try {
    const expected = await at(sha);
    if (!expected) return { never: 'its repository has been removed' };
    const absent = names.find((name) => !expected.mayReport(name));
    if (absent !== undefined)
      return {
        never: `no workflow reports the required check "${absent}" for the merge queue. Check the name, and that its workflow has "on: merge_group"`,
      };
    if (names.length > 0) return { names };
    const isUntested =
      expected.workflows.length === 0 && (expected.hasWorkflows || (await at(base))?.hasWorkflows);
    return isUntested
      ? { never: `nothing would test it in the merge queue. Give a workflow "on: merge_group" for ${branch}` }
      : { names: expected.workflows };
  } catch (error) {
    if (error instanceof ForgeRefused && error.status === 413) return { never: error.message };
    throw error;
  }
}

export async function checksOfGroup(
  cell: Cell,
  repository: RepositoryRecord,
  branch: string,
  group: Group,
): Promise<{ checks: RequiredCheck[] } | { never: string }> {
  const required = await requiredOf(cell, repository, branch, group);
  if ('never' in required) return required;
  return { checks: await checksOn(cell, repository, group.sha, required.names, { ref: refOf(group) }) };
}

export function resultOf(found: { checks: RequiredCheck[] } | { never: string }): CheckResult {
  if ('never' in found)
    return {
      state: 'failed',
      removal: { reason: 'check-never-reported', message: `It cannot pass, since ${found.never}.` },
    };
  const failed = found.checks.find(({ state }) => state === 'failed');
  if (!failed) return { state: found.checks.every(({ state }) => state === 'passed') ? 'passed' : 'pending' };
  const { name, reason, url } = failed;
  const message = `The check "${name}" failed in the merge queue${reason ? ` (${reason.slice(0, 200)})` : ''}.`;
  return { state: 'failed', removal: { reason: 'checks-failed', message, url } };
}

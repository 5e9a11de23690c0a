/** Which of Waggle's checks a merge group can get, as far as its workflows tell before they run. */
import { isOwnCheckName } from '../../../protocol/git/checks.ts';
import { QUEUE_BRANCHES } from '../../../protocol/git/events.ts';
import { fullNameOf } from '../../../protocol/git/repositories.ts';
import { expressionsIn, sourceText } from '../../../workflow/core/template.ts';
import type { Job, Workflow } from '../../../workflow/parse/model.ts';
import { expandStrategy, jobName } from '../../../workflow/plan/plan.ts';
import { matchTrigger } from '../../../workflow/plan/trigger.ts';
import { checkName, isNameOf, shortName } from '../../ci/checks/naming.ts';
import type { Cell } from '../../platform/cell.ts';
import { alone } from '../../platform/runtime/turns.ts';
import { hostedForgeOf } from '../../repositories/forges.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { unlessBroken, workflowsAt } from '../triggers/workflows.ts';

interface ExpectedChecks {
  /** The names of the whole runs that `merge_group` starts, and of the files that are too broken to tell. */
  workflows: string[];
  /** Whether the commit has any workflow file. */
  hasWorkflows: boolean;
  /** False only where it is certain. Somebody may post a status of any name that is not Waggle's. */
  mayReport(name: string): boolean;
}

/** `base` is the short name of the queue's branch. */
export async function expectedChecks(
  cell: Cell,
  repository: RepositoryRecord,
  { sha, base }: { sha: string; base: string },
): Promise<ExpectedChecks> {
  const forge = await hostedForgeOf(cell, repository);
  const context = { cell, tenant: repository.tenant, forge, compute: alone };
  return checksOfGroup(await workflowsAt(context, fullNameOf(repository), sha), base);
}

export function checksOfGroup(
  { parsed, broken }: { parsed: Workflow[]; broken: string[] },
  base: string,
): ExpectedChecks {
  const ref = `${QUEUE_BRANCHES}${base}/pr-1-${'0'.repeat(40)}`;
  const payloads = {
    merge_group: { action: 'checks_requested', merge_group: { base_ref: `refs/heads/${base}` } },
    push: {},
  };
  const runs = Object.entries(payloads).flatMap(([event, payload]) =>
    parsed
      .filter(
        (workflow) =>
          unlessBroken(() => matchTrigger(workflow, { event, payload, ref, ignoreFilters: false }))?.matched,
      )
      .map(({ file, jobs }) => ({ file, event, ref, jobs: jobs.map(namesOf) })),
  );
  return {
    workflows: [
      ...runs.filter(({ event }) => event === 'merge_group').map(({ file }) => file),
      ...broken,
    ].map(shortName),
    hasWorkflows: parsed.length + broken.length > 0,
    mayReport: (name) =>
      !isOwnCheckName(name) ||
      runs.some((run) => {
        // The same with a job's place, which one has whose name another has taken.
        const is = (job?: string) =>
          name === checkName(run, job) || name.startsWith(`${checkName(run, job)} [`);
        const begins = (start: string) => name.startsWith(checkName({ ...run, event: 'merge_group' }, start));
        return (
          isNameOf(run, name) &&
          (is() || run.jobs.some((job) => ('all' in job ? job.all.some(is) : begins(job.start))))
        );
      }),
  };
}

/** All the names of a job's checks, or else how each of them begins. */
function namesOf(job: Job): { all: string[] } | { start: string } {
  if (job.name?.kind === 'expression') return { start: '' };
  const start = (job.name && sourceText(job.name)) || job.key;
  if (job.kind === 'call' || expressionsIn(job.strategy).length > 0) return { start };
  const contexts = { github: {}, needs: {}, vars: {}, inputs: {} };
  const all = unlessBroken(() =>
    expandStrategy(job, contexts, {}).variants.map((variant) => jobName(job, variant, { contexts })),
  );
  // A matrix that is skipped, or cannot be expanded, has one check under the job's own name.
  return { all: [...new Set([...(all ?? []), start])] };
}

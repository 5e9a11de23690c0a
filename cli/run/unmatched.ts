/** Jobs whose labels no runner has. `run` and `plan` treat them alike, and neither may take one for a pass. */
import type { RunView } from '../../protocol/ci/runs.ts';
import type { UnmatchedPolicy } from '../../workflow/plan/labels.ts';
import { selectJobs } from '../../workflow/plan/plan.ts';
import { BadInput } from '../core/bad-input.ts';
import { count } from '../display/text.ts';
import { isRemote, type RunnerOptions } from './options.ts';
import type { Chosen } from './selection.ts';

interface JobOutcome {
  /** Inside a reusable workflow, `caller/key`. */
  key: string;
  skipped: boolean;
  /** No runner has its labels. */
  unmatched?: boolean;
}

interface WorkflowOutcome {
  chosen: Pick<Chosen, 'workflow' | 'jobs'>;
  jobs: JobOutcome[];
}

interface Verdict {
  /** False if what the user asked for did not run, for lack of a runner. */
  passed: boolean;
  notes: string[];
}

export function unmatchedPolicy(options: RunnerOptions): UnmatchedPolicy {
  if (options.label && isRemote(options))
    throw new BadInput("--label is for this machine's runners, and a server is configured. Add --local");
  if (options.skipUnmatched) return 'skip';
  return isRemote(options) ? 'wait' : 'fail';
}

export function outcomeOf(chosen: Chosen, runs: RunView[]): WorkflowOutcome {
  const jobs = runs.find(({ file }) => file === chosen.workflow.file)?.jobs ?? [];
  return { chosen, jobs: jobs.map((job) => ({ ...job, skipped: job.conclusion === 'skipped' })) };
}

export function judgeUnmatched(workflows: WorkflowOutcome[], options: RunnerOptions): Verdict {
  const jobs = workflows.flatMap((workflow) => workflow.jobs);
  const unmatched = jobs.filter((job) => job.unmatched);
  if (unmatched.length === 0) return { passed: true, notes: [] };

  const skipped = unmatched.filter((job) => job.skipped).length;
  const failed = unmatchedPolicy(options) === 'fail' && skipped < unmatched.length;
  const faults = jobs.every((job) => job.skipped)
    ? ['No job can run']
    : workflows.flatMap(namedWithoutRunner).map((key) => `The job "${key}" cannot run`);
  return {
    passed: !failed && faults.length === 0,
    notes: [
      ...(skipped > 0 ? [`Skipped for lack of a runner: ${count(skipped, 'job')} of ${jobs.length}.`] : []),
      ...faults.map((fault) => `${fault} here, which counts as a failure.`),
      ...(failed ? ["If the label is right, give it to this machine's runners with --label NAME."] : []),
    ],
  };
}

/** The jobs of `--job` that were skipped whole because they, or jobs that they need, have no runner. */
function namedWithoutRunner({ chosen, jobs }: WorkflowOutcome): string[] {
  const under = (key: string): JobOutcome[] => jobs.filter((job) => job.key.split('/')[0] === key);
  const lacksRunner = (key: string): boolean =>
    under(key).every((job) => job.skipped) && under(key).some((job) => job.unmatched);
  return chosen.jobs.filter(
    (named) =>
      under(named).every((job) => job.skipped) &&
      selectJobs(chosen.workflow, [named]).some(({ key }) => lacksRunner(key)),
  );
}

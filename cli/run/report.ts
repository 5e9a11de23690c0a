/** A run that has ended, with all that the command has learned about its jobs. */
import pMap from 'p-map';
import * as z from 'zod';
import { type LogEntry, LogStep } from '../../protocol/ci/logs.ts';
import { getJob, type JobView, RunSummary } from '../../protocol/ci/runs.ts';
import { patiently } from '../core/patiently.ts';
import { type Following, followRun } from './follow.ts';

const Step = LogStep.pick({ step: true, name: true, startedAt: true, endedAt: true, conclusion: true });
type Step = z.infer<typeof Step>;

export const JobReport = getJob.reply.extend({
  steps: z.array(Step),
  /** The workspace of a job that failed on this machine. */
  folder: z.string().optional(),
  /** `rerun --failed` took its result from the run before. */
  reused: z.boolean().optional(),
});
export type JobReport = z.infer<typeof JobReport>;

export const RunReport = RunSummary.extend({ jobs: z.array(JobReport) });
export type RunReport = z.infer<typeof RunReport>;

/** Collects each job's steps from its log as that is shown, which saves asking for them afterwards. */
class StepIndex {
  readonly #jobs = new Map<string, Map<number, Step>>();

  /** `after` is 0 at the start of an attempt, whose steps replace those of the attempt before. */
  add(job: string, entries: LogEntry[], after: number): void {
    const steps = (after > 0 && this.#jobs.get(job)) || new Map<number, Step>();
    this.#jobs.set(job, steps);
    for (const { kind, step, text, at } of entries) {
      const begun = steps.get(step);
      if (kind === 'begin') steps.set(step, { step, name: text, startedAt: at });
      else if (kind === 'end' && begun) steps.set(step, { ...begun, conclusion: text, endedAt: at });
    }
  }

  of(job: string): Step[] {
    return [...(this.#jobs.get(job)?.values() ?? [])];
  }
}

/** Shows runs until they have ended. `onLog` hears of each part of a job's log once that has been shown. */
export async function followToReports(
  following: Following,
  ids: string[],
  onLog?: (job: string, entries: LogEntry[], after: number) => void,
): Promise<RunReport[]> {
  const steps = new StepIndex();
  const listening: Following = {
    ...following,
    onLog(job, entries, after) {
      steps.add(job, entries, after);
      onLog?.(job, entries, after);
    },
  };
  const runs = await Promise.all(ids.map((id) => followRun(listening, id)));
  // A run's view leaves out annotations and summaries, and outputs that are too large for one reply.
  const read = async (job: JobView): Promise<JobReport> => ({
    ...unread(job),
    ...(job.hasNotes &&
      !following.interrupts.second.aborted &&
      (await patiently(() => following.client.call(getJob, { job: job.id }), 'through a restart'))),
    steps: steps.of(job.id),
  });
  return pMap(runs, async (run) => ({ ...run, jobs: await pMap(run.jobs, read, { concurrency: 8 }) }));
}

/** A job of which only the run's view is known. */
export function unread(job: JobView): JobReport {
  return { ...job, annotations: [], summary: '', steps: [] };
}

/** Also one that was cancelled or never ended: it has yet to pass. */
export function hasFailed({ conclusion }: Pick<JobView, 'conclusion'>): boolean {
  return conclusion !== 'success' && conclusion !== 'skipped';
}

/** `waggle logs` without a server: what the last run on this machine printed. */
import { numbered } from '../../protocol/ci/log-lines.ts';
import { BadInput } from '../core/bad-input.ts';
import { type LogFormat, writeLog } from '../display/log-lines.ts';
import { annotationLines } from '../display/notes.ts';
import { moment, oneLine, painter } from '../display/text.ts';
import { type LastRun, logOf } from './last-run.ts';
import type { JobReport } from './report.ts';

interface LastLogOptions extends LogFormat {
  attempt?: number;
  follow?: boolean;
  failed?: boolean;
}

/** `id` is that of one of its runs or jobs. */
export async function printLastLogs(
  last: LastRun,
  id: string | undefined,
  options: LastLogOptions,
): Promise<void> {
  if (options.follow) throw new BadInput('--follow is for a server. The last run on this machine has ended');
  if (options.attempt) throw new BadInput('--attempt is for a server. Only the last attempt is kept here');
  const named = last.runs.flatMap(({ id: run, workflow, jobs }) =>
    jobs
      .filter((job) => id === undefined || id === run || id === job.id)
      .map((job) => (last.runs.length > 1 ? { ...job, name: `${workflow} / ${job.name}` } : job)),
  );
  const jobs = named.filter((job) => (options.failed ? failedItself(job) : job.conclusion !== 'skipped'));
  if (options.raw && jobs.length > 1)
    throw new BadInput('--raw takes the id of one job. "waggle logs" shows them');

  console.error(`From the last run on this machine, which ended at ${moment(last.endedAt)}`);
  if (jobs.length === 0) console.error(options.failed ? 'No job failed' : 'No job started');
  const paint = painter(process.stdout);
  const forPeople = !options.json && !options.raw;
  for (const job of jobs) {
    if (forPeople) console.log(`${paint('cyan', oneLine(job.name))} ${paint('dim', job.id)}`);
    const printed = await printJob(last, job, options);
    if (forPeople && !printed && job.reason) console.log(`  ${oneLine(job.reason)}`);
  }
  if (forPeople) for (const line of annotationLines(jobs, last.top, process.stdout)) console.log(line);
}

/** A job that timed out is cancelled, and its folder is kept as a failed job's is. */
function failedItself({ conclusion, folder }: JobReport): boolean {
  return conclusion === 'failure' || folder !== undefined;
}

/** Says whether there was anything to print. */
async function printJob(last: LastRun, job: JobReport, options: LastLogOptions): Promise<boolean> {
  // In a job that failed, a cancelled step is one that a `cancel` stopped. In one that timed out, it is the cause.
  const innocent = ['success', 'skipped', ...(job.conclusion === 'failure' ? ['cancelled'] : [])];
  const failed = job.steps.filter(({ conclusion = '' }) => !innocent.includes(conclusion));
  // A failure outside any step, as in the job's outputs, is somewhere in the rest.
  const steps = options.failed && failed.length > 0 ? failed : job.steps;
  const wanted = new Set(steps.map(({ step }) => step));
  if (wanted.size === 0) return false;
  for await (const segment of logOf(last, job.id)) {
    const lines = numbered(segment).filter(({ step }) => wanted.has(step));
    await writeLog(job.id, { attempt: job.attempts, lines }, options);
  }
  return true;
}

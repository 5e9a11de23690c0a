/** What an index has yet to do, in which order, and how often it tries. Pure. */
import { mapValues, minBy, omit } from 'es-toolkit';
import * as z from 'zod';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';

/** After this many failures in a row, a job is tried once a day, and once for each further push. */
export const TRIES = 8;

/** How far a branch that takes several steps has come. `offset` is in the diff between the two commits. */
const Progress = z.object({ branch: z.string(), from: z.string(), to: z.string(), offset: z.int() });
export type Progress = z.infer<typeof Progress>;

const Job = z.object({
  /** When it was first asked for. */
  since: Instant,
  readyAt: Instant,
  /** Counted as they begin, so that a job which ends its process runs out of them too. */
  tries: z.int(),
  /** How often it has been asked for. One that is asked for while it runs must run again. */
  requests: z.int(),
  error: z.string().optional(),
  progress: Progress.optional(),
});
export type Job = z.infer<typeof Job>;

/**
 * By name. `create` comes first. `check` compares the index with Git and the bucket, and `collect` removes the
 * documents that no branch has. Any other name is the id of a repository to bring up to date.
 */
export const Jobs = z.record(z.string(), Job);
export type Jobs = z.infer<typeof Jobs>;
export type JobName = 'create' | 'check' | 'collect' | number;

export function withRequests(jobs: Jobs, names: JobName[], at: number): Jobs {
  const request = ({ since, readyAt, requests, ...rest }: Job): Job => ({
    ...rest,
    since,
    readyAt: Math.min(readyAt, at),
    requests: requests + 1,
  });
  const fresh: Job = { since: at, readyAt: at, tries: 0, requests: 0 };
  return { ...jobs, ...Object.fromEntries(names.map((name) => [name, request(jobs[name] ?? fresh)])) };
}

function runnable(jobs: Jobs): [string, Job][] {
  return jobs.create ? [['create', jobs.create]] : Object.entries(jobs);
}

export function nextReadyAt(jobs: Jobs): number {
  return runnable(jobs).reduce((first, [, { readyAt }]) => Math.min(first, readyAt), Infinity);
}

/** The one that has been ready longest. `collect` waits for all others, since it would undo their unfinished work. */
export function readyJob(jobs: Jobs, now: number): [name: string, job: Job] | undefined {
  const ready = runnable(jobs).filter(([, { readyAt }]) => readyAt <= now);
  return minBy(ready, ([name, { readyAt }]) => (name === 'collect' ? now + 1 : readyAt));
}

/** As it is stored while it runs, and so as a failure or a crash leaves it. */
export function begun(job: Job, now: number, retryMs: number): Job {
  const tries = job.tries + 1;
  const waitMs = tries < TRIES ? backoffMs(job.tries, { firstMs: retryMs, longestMs: DAY_MS }) : DAY_MS;
  return { ...job, tries, readyAt: now + waitMs };
}

export interface Claim {
  name: string;
  /** As it was before it began. */
  job: Job;
  at: number;
}

/**
 * `collect` removes the documents that unfinished jobs have added, so those must begin again. That is stored before it
 * runs, since an engine may have removed some by the time it fails.
 */
export function withClaim(jobs: Jobs, { name, job, at }: Claim, retryMs: number): Jobs {
  const others = name === 'collect' ? mapValues(jobs, (each) => ({ ...each, progress: undefined })) : jobs;
  return { ...others, [name]: begun(job, at, retryMs) };
}

/** After a step that succeeded. If there is `more` to do, the job goes to the end of the line. */
export function afterStep(
  jobs: Jobs,
  { name, job, at }: Claim,
  { more, progress }: { more?: boolean; progress?: Progress },
  now: number,
): Jobs {
  const requests = jobs[name]?.requests ?? job.requests;
  if (!more && requests === job.requests) return omit(jobs, [name]);
  return { ...jobs, [name]: { since: more ? job.since : at, readyAt: now, tries: 0, requests, progress } };
}

/** It takes several steps, or has failed. One that ends its process leaves no error, only a further try. */
export function isLate(job: Job | undefined): boolean {
  return job !== undefined && (job.progress !== undefined || job.error !== undefined || job.tries > 1);
}

export function repositoryJobs(jobs: Jobs): Job[] {
  return Object.entries(jobs).flatMap(([name, job]) => (/^\d/.test(name) ? job : []));
}

/** Nothing is left but upkeep, and repositories that have used up their tries. */
export function isCaughtUp(jobs: Jobs, now: number): boolean {
  const isChecked = jobs.check?.tries === 0 && jobs.check.readyAt > now;
  return isChecked && repositoryJobs(jobs).every(({ tries }) => tries >= TRIES);
}

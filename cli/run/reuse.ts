/** `rerun --failed` on this machine: the cell plans a whole run, and runners hand in the results that still stand. */
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'yaml';
import * as z from 'zod';
import type { Submission } from '../../protocol/ci/events.ts';
import { JsonObject, type Strings } from '../../protocol/core/names.ts';
import type { Execution } from '../../runner/core/execution.ts';
import type { EarlierResult } from '../../runner/replay.ts';
import { BadInput } from '../core/bad-input.ts';
import { count } from '../display/text.ts';
import { codeDigest } from './code-digest.ts';
import type { LastRun, RememberedRun } from './last-run.ts';
import { hasFailed, type JobReport } from './report.ts';
import type { Chosen, Selection } from './selection.ts';

/** What of a workflow file bears on how its jobs run. */
const Definitions = z.object({
  env: z.unknown().optional(),
  defaults: z.unknown().optional(),
  permissions: z.unknown().optional(),
  jobs: JsonObject,
});

type Reusable = EarlierResult & Pick<RememberedRun, 'artifacts'>;

export class Reuse {
  readonly #last: LastRun;
  /** The runs that have something to run again. */
  readonly #failed: RememberedRun[];
  readonly #results = new Map<string, Reusable>();
  /** By the ids of the new jobs that got them. */
  readonly #replayed = new Map<string, Reusable>();

  constructor(last: LastRun) {
    this.#last = last;
    this.#failed = last.runs.filter((run) => hasFailed(run) || run.jobs.some(hasYetToPass));
    if (this.#failed.length === 0)
      throw new BadInput('no job of the last run failed. "waggle rerun" runs all of them again');
  }

  /** To select by name, so that a path filter cannot pass over a failure because of a commit made since. */
  get workflows(): string[] {
    const { workflows, top } = this.#last;
    const isWanted = (file: string) => this.#failed.some((run) => run.file === file);
    return workflows
      .filter((file) => isWanted(file) || existsSync(join(top, file)))
      .map((file) => join(top, file));
  }

  /** The workflows that failed. */
  choose({ chosen, event, notRun }: Selection): Chosen[] {
    return this.#failed.map(({ file, ref }) => {
      if (ref !== event.ref) {
        throw new BadInput(
          `the last run was on ${ref}, so its results say nothing of ${event.ref}. "waggle rerun" runs all of its jobs`,
        );
      }
      const found = chosen.find(({ workflow }) => workflow.file === file);
      if (found) return found;
      const why = notRun.find((each) => each.file === file)?.reason ?? 'it has none of the jobs of --job';
      throw new BadInput(`${file} failed in the last run, and cannot be run again: ${why}`);
    });
  }

  /** Decides which results stand, given the working tree as it is now. Returns notes for the user. */
  async plan(selection: Selection, submissions: Submission[]): Promise<string[]> {
    this.#results.clear();
    const code = await codeDigest(selection);
    for (const run of this.#failed) {
      const { files = {} } = submissions.find(({ workflows }) => workflows[0] === run.file) ?? {};
      for (const job of reusableJobs(run, files, code))
        this.#results.set(identityOf(run.file, job), {
          outputs: job.outputs,
          artifacts: artifactsOf(run, job),
        });
    }
    const reused = this.#results.size;
    return reused > 0 ? [`Not run again: ${count(reused, 'job')} that passed.`] : [];
  }

  /** The earlier result of a job that a runner has been given, if it stands. */
  take({ job, callers, frame, name }: Execution['assignment']): EarlierResult | undefined {
    const key = [...callers, frame].map((each) => each.key).join('/');
    const { file } = callers[0] ?? frame;
    const result = this.#results.get(identityOf(file, { key, name, matrix: frame.contexts.matrix }));
    if (result) this.#replayed.set(job, result);
    return result;
  }

  covers(job: string): boolean {
    return this.#replayed.has(job);
  }

  /** What the artifacts that a job hands on were built from. */
  builtFrom(job: string): string | undefined {
    return this.#replayed.get(job)?.artifacts[0]?.builtFrom;
  }
}

/**
 * The jobs that passed and that depend on none that runs again. A job also runs again if its definition has been
 * edited, since that may be the fix, if one of its artifacts is gone, or if it would hand a job that runs again an
 * artifact of other code than `code`. `files` are the workflows as they are now.
 */
export function reusableJobs(run: RememberedRun, files: Strings, code: string): JobReport[] {
  const isEdited = editsBetween(run, files);
  const twins = Map.groupBy(run.jobs, (job) => identityOf(run.file, job));
  const isStale = (job: JobReport): boolean =>
    hasYetToPass(job) ||
    isEdited(job.key) ||
    // Nothing would tell a runner which of the two it has.
    (job.conclusion === 'success' && twins.get(identityOf(run.file, job))?.length !== 1) ||
    artifactsOf(run, job).some(
      ({ path, bytes }) => statSync(path, { throwIfNoEntry: false })?.size !== bytes,
    );

  // A set's iterator also visits what is added on the way.
  const again = new Set(run.jobs.filter(isStale));
  for (const each of again) {
    for (const job of run.jobs) if (job.needs.includes(each.node)) again.add(job);
    for (const job of upstreamOf(each, run.jobs))
      if (artifactsOf(run, job).some(({ builtFrom }) => builtFrom !== code)) again.add(job);
  }
  return run.jobs.filter((job) => job.conclusion === 'success' && !again.has(job));
}

/** The jobs that it needs, directly or not. */
function upstreamOf({ needs }: JobReport, jobs: JobReport[]): JobReport[] {
  const nodes = new Set(needs);
  for (const node of nodes)
    for (const next of jobs.find((job) => job.node === node)?.needs ?? []) nodes.add(next);
  return jobs.filter((job) => nodes.has(job.node));
}

/** Also a job that passed only after a retry under `--debug`. No other success has a reason, unless it was reused. */
function hasYetToPass(job: JobReport): boolean {
  return hasFailed(job) || (job.conclusion === 'success' && job.reason !== undefined && !job.reused);
}

function editsBetween({ file, files: before }: RememberedRun, now: Strings): (key: string) => boolean {
  const split = ({ [file]: source = '', ...called }: Strings) => {
    const { jobs, ...shared } = Definitions.parse(parse(source, { logLevel: 'error', strict: false }));
    return { jobs, shared, called };
  };
  if (isDeepStrictEqual(before, now)) return () => false;
  const [old, current] = [split(before), split(now)];
  return (key) => {
    const [own = '', callee] = key.split('/');
    const partsOf = ({ jobs, shared, called }: typeof old) => [jobs[own], shared, callee && called];
    return !isDeepStrictEqual(partsOf(old), partsOf(current));
  };
}

function identityOf(file: string, { key, name, matrix }: Pick<JobReport, 'key' | 'name' | 'matrix'>): string {
  return JSON.stringify([file, key, name, matrix]);
}

function artifactsOf(run: RememberedRun, job: JobReport): RememberedRun['artifacts'] {
  return run.artifacts.filter((artifact) => artifact.job === job.id);
}

/** One run on this machine: its throwaway cell, and what is left once that has gone. */

import type { Submission } from '../../protocol/ci/events.ts';
import type { LogEntry } from '../../protocol/ci/logs.ts';
import type { Client } from '../../protocol/client/client.ts';
import { messageOf } from '../../protocol/core/errors.ts';
import type { Execution, JobResult } from '../../runner/core/execution.ts';
import type { Progress } from '../display/progress.ts';
import { count, oneLine } from '../display/text.ts';
import { keepArtifacts } from './artifact-files.ts';
import { codeDigest } from './code-digest.ts';
import { Recording, type RememberedRun } from './last-run.ts';
import type { RunRequest } from './options.ts';
import { rememberOptions } from './remembered-options.ts';
import { hasFailed, type RunReport } from './report.ts';
import type { Selection } from './selection.ts';
import { type Reached, Throwaway } from './throwaway.ts';
import { createWorkFolder, removeFolder } from './work-folder.ts';

export class LocalRun implements AsyncDisposable {
  readonly #request: RunRequest;
  readonly #selecting: Promise<Selection>;
  readonly #cell: Throwaway;
  /** The workspaces of the jobs that failed, by their ids. */
  readonly #kept = new Map<string, string>();
  #submissions: Submission[] = [];
  #recording: Recording | undefined;
  #workFolder: string | undefined;
  #recorded = false;

  constructor(request: RunRequest, selecting: Promise<Selection>) {
    this.#request = request;
    this.#selecting = selecting;
    this.#cell = new Throwaway(request.options, selecting, {
      settings: request.debug?.settings,
      execute: (execution) => this.#execute(execution),
    });
  }

  async ready(progress: Progress, submissions: Submission[]): Promise<Reached> {
    this.#submissions = submissions;
    this.#request.debug?.attach(progress);
    const { top } = (await this.#selecting).repository;
    // This frees the path of the last run's folder, so it comes first.
    this.#recording = new Recording(top);
    this.#workFolder = await createWorkFolder(top);
    this.#recording.own(this.#workFolder);
    return this.#cell.ready((text) => progress.note(text));
  }

  /** Hears of each part of a job's log once that has been shown. */
  log(job: string, entries: LogEntry[], after: number): void {
    this.#recording?.log(job, entries, after);
    this.#request.debug?.shown(job, entries);
  }

  /** Saves what `logs` and `rerun` need, and says where things are. */
  async finish(client: Client, reports: RunReport[], progress: Progress): Promise<RunReport[]> {
    const { options, secrets, reuse } = this.#request;
    const selection = await this.#selecting;
    const runs: RememberedRun[] = [];
    for (const report of reports) {
      const saved = report.state === 'completed' ? await keepArtifacts(client, report.id) : undefined;
      if (saved) progress.note(`The artifacts of ${report.workflow} are in ${saved.folder}`);
      const { files = {} } = this.#submissions.find(({ workflows }) => workflows[0] === report.file) ?? {};
      const jobs = report.jobs.map((job) => ({
        ...job,
        folder: this.#kept.get(job.id),
        reused: reuse?.covers(job.id),
      }));
      // Ctrl-C may reach git. Without a digest, the artifacts count as out of date.
      const code = saved && (await codeDigest(selection).catch(() => undefined));
      const artifacts = (saved?.artifacts ?? []).map((artifact) => ({
        ...artifact,
        builtFrom: reuse?.covers(artifact.job) ? reuse.builtFrom(artifact.job) : code,
      }));
      runs.push({ ...report, jobs, files, artifacts });
    }
    const workflows = selection.chosen.map(({ workflow }) => workflow.file);
    try {
      await this.#recording?.finish({ options: rememberOptions(options, secrets), workflows, runs });
      this.#recorded = true;
    } catch (error) {
      progress.note(`This run cannot be remembered, nor its folders kept: ${messageOf(error)}`);
      return reports;
    }
    for (const line of [...nextSteps(runs), ...reuseCaveat(runs)]) progress.announce(line);
    return runs;
  }

  /** A folder that no record names would never be removed, so without one all of them go now. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.#cell[Symbol.asyncDispose]();
    if (this.#workFolder && !(this.#recorded && this.#kept.size > 0)) await removeFolder(this.#workFolder);
    if (!this.#recorded) await this.#recording?.discard();
    await this.#recording?.cleared;
  }

  async #execute(execution: Execution): Promise<JobResult> {
    const { reuse, debug } = this.#request;
    const earlier = reuse?.take(execution.assignment);
    if (earlier) return (await import('../../runner/replay.ts')).replayJob(execution, earlier);
    const { executeJob } = await import('../../runner/steps/execute.ts');
    const host = { ...execution.host, workDir: this.#workFolder ?? execution.host.workDir };
    return executeJob(
      { ...execution, host },
      {
        keepFailed: (workspace) => this.#kept.set(execution.assignment.job, workspace),
        onStepFailure: debug && ((breakpoint) => debug.pause(breakpoint)),
      },
    );
  }
}

function nextSteps(runs: RunReport[]): string[] {
  const folders = runs.flatMap(({ workflow, jobs }) =>
    jobs.flatMap(({ name, folder }) =>
      folder ? `  ${oneLine(runs.length > 1 ? `${workflow} / ${name}` : name)}: ${folder}` : [],
    ),
  );
  if (folders.length === 0) return [];
  return [
    '',
    `Kept until the next run, the ${folders.length === 1 ? "failed job's folder" : "failed jobs' folders"}:`,
    ...folders,
    '"waggle logs --failed" shows what failed, and "waggle rerun --failed" tries your fix. Add --debug for a shell.',
  ];
}

/** A fix can break a job that passed before it. */
function reuseCaveat(runs: RunReport[]): string[] {
  const reused = runs.flatMap(({ jobs }) => jobs).filter((job) => job.reused).length;
  if (reused === 0 || runs.some(hasFailed)) return [];
  return [
    '',
    `This result includes ${count(reused, 'job')} from an earlier run. Before you push, "waggle rerun" runs everything on the files as they are now.`,
  ];
}

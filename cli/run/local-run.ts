/** One run on this machine: its throwaway cell, and what is left once that has gone. */
import { hash } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Client } from '../../protocol/client.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Submission } from '../../protocol/events.ts';
import type { LogEntry } from '../../protocol/logs.ts';
import type { Execution, JobResult } from '../../runner/execution.ts';
import { keepArtifacts } from '../artifact-files.ts';
import type { Progress } from '../display/progress.ts';
import { oneLine } from '../display/text.ts';
import type { Selection } from '../selection.ts';
import { type Reached, Throwaway } from '../throwaway.ts';
import { Recording, type RememberedRun } from './last-run.ts';
import type { RunRequest } from './options.ts';
import { rememberOptions } from './remembered-options.ts';
import type { RunReport } from './report.ts';

export class LocalRun implements AsyncDisposable {
  readonly #request: RunRequest;
  readonly #selecting: Promise<Selection>;
  readonly #workDir: Promise<string>;
  readonly #cell: Throwaway;
  /** The workspaces of the jobs that failed, by their ids. */
  readonly #kept = new Map<string, string>();
  #submissions: Submission[] = [];
  #recording: Recording | undefined;
  #recorded = false;

  constructor(request: RunRequest, selecting: Promise<Selection>) {
    this.#request = request;
    this.#selecting = selecting;
    this.#workDir = createWorkDir(request.options.directory);
    const extra = this.#workDir.then((workDir) => ({
      workDir,
      settings: request.debug?.settings,
      execute: (execution: Execution) => this.#execute(execution),
    }));
    this.#cell = new Throwaway(request.options, selecting, extra);
  }

  async ready(progress: Progress, submissions: Submission[]): Promise<Reached> {
    this.#submissions = submissions;
    this.#request.debug?.attach(progress);
    this.#recording = new Recording((await this.#selecting).repository.top, await this.#workDir);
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
      runs.push({ ...report, jobs, files, artifacts: saved?.artifacts ?? [] });
    }
    const workflows = (await this.#selecting).chosen.map(({ workflow }) => workflow.file);
    try {
      await this.#recording?.finish({ options: rememberOptions(options, secrets), workflows, runs });
      this.#recorded = true;
    } catch (error) {
      progress.note(`This run cannot be remembered, nor its folders kept: ${messageOf(error)}`);
      return reports;
    }
    for (const line of nextSteps(runs)) progress.announce(line);
    return runs;
  }

  /** A folder that no record names would never be removed, so without one all of them go now. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.#cell[Symbol.asyncDispose]();
    if (this.#recorded && this.#kept.size > 0) return;
    await (await import('../../runner/remove-tree.ts')).removeTree(await this.#workDir);
    if (!this.#recorded) await this.#recording?.discard();
  }

  async #execute(execution: Execution): Promise<JobResult> {
    const { reuse, debug } = this.#request;
    const earlier = reuse?.take(execution.assignment);
    if (earlier) return (await import('../../runner/replay.ts')).replayJob(execution, earlier);
    return (await import('../../runner/job/execute.ts')).executeJob(execution, {
      keepFailed: (workspace) => this.#kept.set(execution.assignment.job, workspace),
      onStepFailure: debug && ((breakpoint) => debug.pause(breakpoint)),
    });
  }
}

/** The same one as in this working tree's earlier runs, where it is free. */
async function createWorkDir(directory: string): Promise<string> {
  const { createNumberedFolder } = await import('../../runner/numbered-folder.ts');
  return createNumberedFolder(
    join(tmpdir(), `waggle-work-${hash('sha256', resolve(directory)).slice(0, 6)}-`),
  );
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

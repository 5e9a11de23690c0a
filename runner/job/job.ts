// What a running job knows and has changed so far. Data only: the modules beside this one act on it.
import type { Conclusion, JsonObject, Strings } from '../../protocol/core/names.ts';
import type { Step } from '../../workflow/parse/model.ts';
import type { PlannedStep } from '../actions/plan.ts';
import type { Repositories } from '../actions/repositories.ts';
import type { Docker } from '../containers/docker.ts';
import type { Containers } from '../containers/start.ts';
import type { Delays, Execution } from '../core/execution.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { GitHubToken } from '../git/github-token.ts';
import type { JobLog } from '../output/job-log.ts';
import type { Matchers } from '../output/matchers.ts';
import type { Invocation, JobProcesses } from '../processes/job-processes.ts';
import type { Folders } from '../workspace/folders.ts';
import type { BackgroundSteps } from './background.ts';
import type { CommandFiles } from './command-files.ts';
import type { Debugging } from './debugging.ts';

type Status = Exclude<Conclusion, 'skipped'>;
export type Stage = 'pre' | 'main' | 'post';

export interface Job {
  execution: Execution;
  folders: Folders;
  log: JobLog;
  matchers: Matchers;
  processes: JobProcesses;
  docker: Docker;
  repositories: Repositories;
  gateway: Gateway;
  delays: Delays;
  /** Fires when the job is cancelled or times out. Steps whose `if` still holds go on. */
  cancel: AbortSignal;
  /** Fires when not even those may. */
  halt: AbortSignal;
  /** The job's own steps. Its status is the job's. */
  root: Level;
  token: GitHubToken;
  secrets: Strings;
  /** What steps on the runner itself get of its environment, with the job's HOME. */
  inherited: Strings;
  /** The workflow's and the job's `env`, and what steps have added through GITHUB_ENV. */
  env: Strings;
  /** From GITHUB_PATH, latest first. */
  path: string[];
  /** In a background step's copy of the job: what the job itself is to get once it waits for that step. */
  deferred?: Exports;
  defaults: Strings;
  containers?: Containers;
  /** The steps that may need a post stage, in the order that they began. */
  posts: Set<PlannedStep>;
  background: BackgroundSteps;
  summaries: string[];
  debugging?: Debugging;
  /** The last process to fail, as its step asked for it. That step may be inside a composite action. */
  failedProcess?: { run: StepRun; invocation: Invocation };
}

/** What was written to GITHUB_ENV and GITHUB_PATH. */
export interface Exports {
  env: Strings;
  path: string[];
}

/** One list of steps while it runs: the job's, or a composite action's. */
export interface Level {
  status: Status;
  /** How the first step to fail did so. */
  failure?: string;
  /** One of its steps was cancelled. */
  interrupted?: true;
  steps: PlannedStep['results'];
  inputs: JsonObject;
  /** The `env` of the steps that this level is inside. */
  env: Strings;
  /** What the enclosing action adds to the `github` context. */
  github: Strings;
}

/** One stage of one step while it runs. */
export interface StepRun {
  job: Job;
  level: Level;
  step: Step;
  planned: PlannedStep;
  stage: Stage;
  files: CommandFiles;
  /** The step's own `env` and its level's. */
  env: Strings;
  /** What this step and its level add to the `github` context. */
  github: Strings;
  outputs: Strings;
  /** Fires when the step's time, or that of a step around it, is up. */
  deadline: AbortSignal;
  /** Fires then too, and when a cancellation applies to this step. */
  stop: AbortSignal;
}

/** How a step went, before its `continue-on-error` has a say. */
export type Result =
  { outcome: Exclude<Conclusion, 'failure'> } | { outcome: 'failure'; how: string; culprit?: string };

export interface Ending {
  result: Result;
  conclusion: Conclusion;
  outputs: Strings;
}

/** A step that stands for others, of which one was cancelled. */
export class StepCancelled extends Error {}

/** A step's failure, as words that follow its name: `exited with code 1`. */
export class StepFailure extends Error {
  /** It is another step's, which has already said so in the log. */
  readonly logged: boolean;
  /** The name of that step, if it has one of its own in the log. */
  readonly culprit: string | undefined;

  constructor(message: string, { logged = false, culprit }: { logged?: boolean; culprit?: string } = {}) {
    super(message);
    this.logged = logged;
    this.culprit = culprit;
  }
}

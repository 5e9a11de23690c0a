import type { Position, Problem } from '../core/problem.ts';
import type { Condition, Field, Template } from '../core/template.ts';
import type { Uses, WorkflowUses } from './uses.ts';

export interface Workflow {
  file: string;
  name?: string;
  runName?: Template;
  /** By event name. */
  on: Map<string, Trigger>;
  /** The inputs of `workflow_dispatch`. */
  dispatchInputs: InputDefinition[];
  schedules: Schedule[];
  /** Present when the workflow has `workflow_call`. */
  callable?: CallInterface;
  env?: Template;
  /** The mapping under `defaults.run`: `shell` and `working-directory`. */
  defaults?: Template;
  permissions?: DeclaredPermissions;
  concurrency?: Template;
  jobs: Job[];
  /** See weight.ts. */
  weight: number;
}

export interface Trigger {
  /** Absent when the event's defaults apply. */
  types?: string[];
  branches?: Filter;
  tags?: Filter;
  paths?: Filter;
  /** Of `workflow_run`. */
  workflows?: string[];
  /** Keys that mean nothing for this event. */
  ignored: Field[];
  /** All that stands under the event, as written. */
  settings: Template;
  at: Position;
}

export interface Schedule {
  cron: string;
  /** Its IANA name. UTC by default. */
  timezone?: string;
}

export interface Filter {
  /** Written as `branches-ignore`, `tags-ignore` or `paths-ignore`. */
  ignore: boolean;
  patterns: string[];
}

export interface InputDefinition {
  name: string;
  description?: string;
  type: 'string' | 'boolean' | 'number' | 'choice' | 'environment';
  required: boolean;
  default?: Template;
  /** Of a `choice`. */
  options: string[];
  at: Position;
}

export interface CallInterface {
  inputs: InputDefinition[];
  secrets: { name: string; required: boolean }[];
  outputs: Field[];
}

export type Level = 'read' | 'write' | 'none';

export interface DeclaredPermissions {
  /** In the mapping, a scope that is left out is `none`. */
  levels: 'read-all' | 'write-all' | Record<string, Level>;
  at: Position;
}

export type Job = StepsJob | CallJob;

interface JobBase {
  key: string;
  name?: Template;
  /** Spelled as the needed jobs' keys are. */
  needs: string[];
  if: Condition;
  strategy?: Template;
  permissions?: DeclaredPermissions;
  concurrency?: Template;
  at: Position;
}

export interface StepsJob extends JobBase {
  kind: 'steps';
  runsOn: Template;
  timeoutMinutes?: Template;
  continueOnError?: Template;
  /** The environment's name, or an expression that gives the whole `environment`. */
  environment?: Template;
  /** Evaluated on the runner, after the last step. Empty means none. */
  environmentUrl?: Template;
  env?: Template;
  /** The mapping under `defaults.run`. Each of its keys wins over the workflow's. */
  defaults?: Template;
  container?: Template;
  services?: Template;
  outputs?: Template;
  steps: Step[];
  /** What GitHub accepts here and Waggle does not implement. A job with any is refused when it is expanded. */
  unsupported: Problem[];
}

export interface CallJob extends JobBase {
  kind: 'call';
  uses: WorkflowUses;
  with?: Template;
  secrets?: Template | 'inherit';
}

/** One link of a chain: the jobs that call a workflow, outermost first, and then a job of that workflow. */
export interface ChainLink {
  workflow: Workflow;
  job: Job;
}

/** A `parallel` group is read as background steps and a wait for them. */
export type Step = RunStep | UsesStep | ControlStep;

interface StepBase {
  /** Only a step with an id appears in the `steps` context. */
  id?: string;
  /** `github.action`: the id, or a name such as `__run_2` or `__actions_checkout`. */
  contextName: string;
  name?: Template;
  if: Condition;
  env?: Template;
  continueOnError?: Template;
  timeoutMinutes?: Template;
  background: boolean;
  at: Position;
}

export interface RunStep extends StepBase {
  kind: 'run';
  run: Template;
  shell?: Template;
  workingDirectory?: Template;
}

export interface UsesStep extends StepBase {
  kind: 'uses';
  uses: Uses;
  with?: Template;
}

/** `wait`, `wait-all` or `cancel`. It always runs. */
export interface ControlStep extends StepBase {
  kind: 'wait' | 'cancel';
  /** The context names of earlier steps. Those of `wait-all` are the ones that no step has named so far. */
  targets: string[];
  defaultName: string;
}

export type Action = NodeAction | CompositeAction | DockerAction;

interface ActionBase {
  file: string;
  name?: string;
  inputs: ActionInput[];
}

/** There is no `required`: GitHub leaves checking it to the action. */
interface ActionInput {
  name: string;
  default?: Template;
  deprecationMessage?: string;
}

/** A `pre` or `post` stage: a script of a Node action, an entry point of a Docker action. */
export interface Hook {
  entry: string;
  if: Condition;
}

export interface NodeAction extends ActionBase {
  kind: 'node';
  /** Such as `node24`. */
  using: string;
  main: string;
  pre?: Hook;
  post?: Hook;
}

export interface CompositeAction extends ActionBase {
  kind: 'composite';
  steps: Step[];
  /** A mapping from each output's name to its `value`. */
  outputs: Template;
}

export interface DockerAction extends ActionBase {
  kind: 'docker';
  /** `docker://IMAGE`, or the path of a Dockerfile in the action. */
  image: string;
  entrypoint?: string;
  args?: Template;
  env?: Template;
  pre?: Hook;
  post?: Hook;
}

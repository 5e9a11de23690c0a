// What expressions and processes are told about the job.
import { join } from 'node:path';
import type { JsonObject, Strings } from '../../protocol/core/names.ts';
import type { Scope } from '../../workflow/expressions/evaluate.ts';
import { remoteFile } from '../../workflow/plan/call.ts';
import { maskingExpressions } from './expression-masking.ts';
import { hashFiles } from './hash-files.ts';
import type { Job, StepRun } from './job.ts';

/** The keys of the `github` context that are also GITHUB_ variables. The token is not one of them. */
const EXPORTED =
  `action action_path action_ref action_repository actor actor_id api_url base_ref env event_name
  event_path graphql_url head_ref job output path ref ref_name ref_protected ref_type repository repository_id
  repository_owner repository_owner_id retention_days run_attempt run_id run_number server_url sha state
  step_summary triggering_actor workflow workflow_ref workflow_sha workspace`.split(/\s+/);

const OS_NAMES: Strings = { linux: 'Linux', darwin: 'macOS' };

/** From where an expression is evaluated. */
type Viewpoint = Pick<StepRun, 'job' | 'level' | 'stage' | 'env' | 'github'>;

export function jobViewpoint(job: Job): Viewpoint {
  return { job, level: job.root, stage: 'main', env: {}, github: {} };
}

/**
 * Evaluation is synchronous and hashing is not. So `evaluate` is tried, the hashes that it asked for
 * are worked out, and it is tried again.
 */
export async function withScope<T>(viewpoint: Viewpoint, evaluate: (scope: Scope) => T): Promise<T> {
  const { folders, halt, log } = viewpoint.job;
  const hashes = new Map<string, string>();
  for (;;) {
    const missing: string[][] = [];
    const lookUp = (patterns: string[]): string => {
      const hash = hashes.get(JSON.stringify(patterns));
      if (hash === undefined) missing.push(patterns);
      return hash ?? '';
    };
    try {
      const value = maskingExpressions(log.masker, (hooks) =>
        evaluate({ ...scopeOf(viewpoint), ...hooks, hashFiles: lookUp }),
      );
      if (missing.length === 0) return value;
    } catch (error) {
      if (missing.length === 0) throw error;
    }
    // Only the first: whether the others are wanted at all may depend on it.
    const [patterns = []] = missing;
    hashes.set(JSON.stringify(patterns), await hashFiles(folders.workspace, patterns, halt));
  }
}

/** The variables that the runner sets itself. A workflow cannot override them. */
export function defaultVariables(viewpoint: Viewpoint): Strings {
  const { assignment, host } = viewpoint.job.execution;
  const github = githubContext(viewpoint);
  const variables: Strings = { GITHUB_ACTIONS: 'true' };
  for (const key of EXPORTED) variables[`GITHUB_${key.toUpperCase()}`] = String(github[key] ?? '');
  for (const [key, value] of Object.entries(runnerContext(viewpoint.job))) {
    variables[`RUNNER_${key.toUpperCase()}`] = value;
  }
  if (!github.action_path) delete variables.GITHUB_ACTION_PATH;
  if (assignment.permissions['id-token'] === 'write') {
    variables.ACTIONS_ID_TOKEN_REQUEST_URL = `${host.url.replace(/\/+$/, '')}/v1/job/id-token?api-version=2.0`;
    variables.ACTIONS_ID_TOKEN_REQUEST_TOKEN = assignment.jobToken;
  }
  return variables;
}

export function eventPath({ folders }: Job): string {
  return join(folders.workflow, 'event.json');
}

function scopeOf(viewpoint: Viewpoint): Scope {
  const { job, level, stage, env } = viewpoint;
  // Only the main stage of a composite action's step goes by how that action is faring.
  const { status } = stage === 'main' ? level : job.root;
  return {
    contexts: {
      ...job.execution.assignment.frame.contexts,
      github: githubContext(viewpoint),
      job: jobContext(job),
      runner: runnerContext(job),
      secrets: job.secrets,
      env: { ...job.env, ...env },
      steps: level.steps,
      inputs: level.inputs,
    },
    status: {
      success: status === 'success',
      failure: status === 'failure',
      cancelled: job.root.status === 'cancelled',
    },
  };
}

function githubContext({ job, level, github }: Viewpoint): JsonObject {
  const { frame } = job.execution.assignment;
  return {
    ...frame.contexts.github,
    job: frame.key,
    token: job.token.value,
    workspace: job.folders.workspace,
    event_path: eventPath(job),
    ...github,
    ...(level !== job.root && { action_status: level.status }),
  };
}

function jobContext({ root, containers, repositories, execution }: Job): JsonObject {
  const { file, contexts } = execution.assignment.frame;
  const { repository, path, ref } = remoteFile(file) ?? { ...repositories.own, path: file };
  return {
    status: root.status,
    ...containers?.context,
    workflow_ref: `${repository}/${path}@${ref}`,
    workflow_repository: repository,
    workflow_file_path: path,
    workflow_sha: repositories.commitOf(repository, ref) ?? (path === file ? contexts.github.sha : ''),
  };
}

function runnerContext({ execution, folders, log }: Job): Strings {
  return {
    name: execution.host.name,
    os: OS_NAMES[process.platform] ?? process.platform,
    arch: process.arch === 'ia32' ? 'X86' : process.arch.toUpperCase(),
    environment: 'self-hosted',
    temp: folders.temp,
    tool_cache: folders.toolCache,
    workspace: join(folders.workspace, '..'),
    ...(log.debugging && { debug: '1' }),
  };
}

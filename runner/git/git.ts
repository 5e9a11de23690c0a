import { mkdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { retry } from 'es-toolkit/function';
import { messageOf } from '../../protocol/core/errors.ts';
import type { Strings } from '../../protocol/core/names.ts';
import type { Environment } from '../core/execution.ts';
import { inheritedEnv, pick } from '../core/inherited-env.ts';
import { retryWaitMs } from '../core/retry.ts';
import { type CaptureOptions, capture } from '../processes/capture.ts';

/** How an operator gives the runner, and not its jobs, access to a private git host. */
const ACCESS = /^(GIT_CONFIG_GLOBAL|GIT_SSH|GIT_SSH_COMMAND|GIT_ASKPASS|SSH_AUTH_SOCK)$/;

/** How git words a host's passing trouble. */
const PASSING = /error: (429|5\d\d)|RPC failed|early EOF|Connection reset|timed out|Empty reply/;
const TRIES = 4;
const TRANSFERS = ['fetch', 'ls-remote', 'submodule', 'lfs'];

/** Only version 2 of the protocol lets a client ask for any commit by its id. */
const ALWAYS = { 'protocol.version': '2', 'gc.auto': '0', 'maintenance.auto': 'false' };

export interface GitOptions {
  /** The runner's own environment. */
  env: Environment;
  signal?: AbortSignal;
}

interface StepGitOptions extends GitOptions {
  variables: Strings;
  config: Strings;
  trusted: boolean;
}

interface Extra {
  input?: CaptureOptions['input'];
  config?: Strings;
  variables?: Strings;
}

export type Git = (args: string[], extra?: Extra) => Promise<string>;

/** For the runner's own work, which no step's settings reach. */
export function gitIn(cwd: string, { env, signal }: GitOptions): Git {
  const variables = {
    ...inheritedEnv(env),
    // A job that can write ~/.gitconfig could redirect the next job's actions through it.
    GIT_CONFIG_GLOBAL: '/dev/null',
    ...pick(env, (name) => ACCESS.test(name)),
    GIT_LFS_SKIP_SMUDGE: '1',
  };
  const config = { 'core.hooksPath': '/dev/null', 'core.fsmonitor': 'false', 'core.autocrlf': 'false' };
  return gitWith(cwd, variables, config, signal);
}

/** For work on a step's behalf: with its variables, and so with the settings that earlier steps have made. */
export function stepGitIn(cwd: string, options: StepGitOptions): Git {
  // A step can make this git run its code, so a fork's gets none of the operator's access.
  const { GIT_CONFIG_GLOBAL: settings, ...access } = pick(
    options.env,
    (name) => options.trusted && ACCESS.test(name),
  );
  // Included, since the variable would hide the job's own ~/.gitconfig.
  const config = { ...(settings && { 'include.path': resolve(settings) }), ...options.config };
  return gitWith(cwd, { ...access, ...options.variables }, config, options.signal);
}

function gitWith(cwd: string, base: Strings, baseConfig: Strings, signal?: AbortSignal): Git {
  return (args, { input, config, variables } = {}) => {
    const env: Strings = {
      ...base,
      ...variables,
      GIT_TERMINAL_PROMPT: '0',
      GCM_INTERACTIVE: 'Never',
      LC_ALL: 'C',
    };
    // Through the environment, where `ps` does not show a credential, and after any that a step has put there.
    let count = Number(env.GIT_CONFIG_COUNT) || 0;
    for (const [key, value] of Object.entries({ ...ALWAYS, ...baseConfig, ...config })) {
      env[`GIT_CONFIG_KEY_${count}`] = key;
      env[`GIT_CONFIG_VALUE_${count++}`] = value;
    }
    env.GIT_CONFIG_COUNT = String(count);
    const run = () => capture('git', args, { cwd, env, signal, input });
    return TRANSFERS.includes(args[0] ?? '') ? patiently(run, signal) : run();
  };
}

function patiently(run: () => Promise<string>, signal?: AbortSignal): Promise<string> {
  return retry(run, {
    signal,
    retries: TRIES - 1,
    shouldRetry: (error) => PASSING.test(messageOf(error)),
    delay: (earlier) => retryWaitMs(2 * (earlier + 1)),
  }).finally(() => signal?.throwIfAborted());
}

export function isCommitId(ref: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/i.test(ref);
}

/** The option of `git init` for a repository that is to hold `commit`. */
export function objectFormatOf(commit: string): string {
  return `--object-format=${commit.length === 64 ? 'sha256' : 'sha1'}`;
}

/** Makes an empty bare repository whose object format is that of `commit`. */
export async function initBareRepository(
  directory: string,
  commit: string,
  options: GitOptions,
): Promise<Git> {
  await mkdir(directory, { recursive: true });
  const git = gitIn(directory, options);
  await git(['init', '--quiet', '--bare', '--template=', objectFormatOf(commit)]);
  return git;
}

/** Writes a commit's files, with no repository around them. */
export async function exportCommit(git: Git, commit: string, directory: string): Promise<void> {
  await mkdir(directory, { recursive: true });
  await git(['read-tree', commit]);
  await git([`--work-tree=${directory}`, 'checkout-index', '--all', '--force']);
}

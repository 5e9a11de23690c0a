import { mkdir } from 'node:fs/promises';
import { messageOf } from '../../protocol/errors.ts';
import type { Environment } from '../execution.ts';
import { inheritedEnv, pick } from '../inherited-env.ts';
import { type CaptureOptions, capture } from '../processes/capture.ts';
import { backoffMs, pause } from '../retry.ts';

/** How an operator gives the runner, and not its jobs, access to a private git host. */
const ACCESS = /^(GIT_CONFIG_GLOBAL|GIT_SSH|GIT_SSH_COMMAND|GIT_ASKPASS|SSH_AUTH_SOCK)$/;

/** How git words a host's passing trouble. */
const PASSING = /error: (429|5\d\d)|RPC failed|early EOF|Connection reset|timed out|Empty reply/;
const TRIES = 4;

export interface GitOptions {
  /** The runner's own environment. */
  env: Environment;
  signal?: AbortSignal;
}

export type Git = (
  args: string[],
  extra?: { input?: CaptureOptions['input']; config?: Record<string, string> },
) => Promise<string>;

export function gitIn(cwd: string, { env, signal }: GitOptions): Git {
  return (args, { input, config } = {}) => {
    // Through the environment, where `ps` does not show a credential.
    const settings = Object.entries({
      'core.hooksPath': '/dev/null',
      'core.fsmonitor': 'false',
      'core.autocrlf': 'false',
      'gc.auto': '0',
      'maintenance.auto': 'false',
      ...config,
    }).map(([key, value], index) => ({
      [`GIT_CONFIG_KEY_${index}`]: key,
      [`GIT_CONFIG_VALUE_${index}`]: value,
    }));
    const gitEnv: Environment = {
      ...inheritedEnv(env),
      // Any job can write ~/.gitconfig, and through it redirect the next job's actions.
      GIT_CONFIG_GLOBAL: '/dev/null',
      ...pick(env, (name) => ACCESS.test(name)),
      ...Object.fromEntries(settings.flatMap((setting) => Object.entries(setting))),
      GIT_CONFIG_COUNT: String(settings.length),
      GIT_TERMINAL_PROMPT: '0',
      GIT_LFS_SKIP_SMUDGE: '1',
      LC_ALL: 'C',
    };
    const run = () => capture('git', args, { cwd, env: gitEnv, signal, input });
    return args[0] === 'fetch' || args[0] === 'ls-remote' ? patiently(run, signal) : run();
  };
}

async function patiently(run: () => Promise<string>, signal?: AbortSignal): Promise<string> {
  for (let failures = 1; ; failures++) {
    try {
      return await run();
    } catch (error) {
      if (failures === TRIES || !PASSING.test(messageOf(error))) throw error;
      await pause(backoffMs(2 * failures), signal);
      signal?.throwIfAborted();
    }
  }
}

export function isCommitId(ref: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/i.test(ref);
}

/** Makes an empty repository whose object format is that of `commit`. */
export async function initRepository(
  directory: string,
  { commit, bare }: { commit: string; bare: boolean },
  options: GitOptions,
): Promise<Git> {
  await mkdir(directory, { recursive: true });
  const git = gitIn(directory, options);
  const format = commit.length === 64 ? ['--object-format=sha256'] : [];
  await git(['init', '--quiet', ...format, ...(bare ? ['--bare', '--template='] : [])]);
  return git;
}

/** Writes a commit's files, with no repository around them. */
export async function exportCommit(git: Git, commit: string, directory: string): Promise<void> {
  await mkdir(directory, { recursive: true });
  await git(['read-tree', commit]);
  await git([`--work-tree=${directory}`, 'checkout-index', '--all', '--force']);
}

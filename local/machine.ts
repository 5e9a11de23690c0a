/** A local cell that is ready for a workflow: one tenant, one pool, and this machine as its runners. */
import { setMaxListeners } from 'node:events';
import { mkdtemp } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { createToken, putPool, putTenant } from '../protocol/admin.ts';
import { Client } from '../protocol/client.ts';
import { type AgentEvent, runAgent } from '../runner/agent.ts';
import type { Environment, Execute } from '../runner/execution.ts';
import { removeTree } from '../runner/remove-tree.ts';
import { keptSecret, privateFolder } from './data-dir.ts';
import { type Stack, type StackOptions, startStack } from './stack.ts';

export { CannotStart } from './cannot-start.ts';

export interface MachineOptions extends Pick<StackOptions, 'dataDir' | 'port' | 'settings' | 'onLog'> {
  /** By default one for each core, and at least enough for a small matrix to run side by side. */
  runners?: number;
  /** Where the runners keep actions and tools. */
  stateDir: string;
  /** Where the runners keep the dependency cache, if it is to outlast the cell. */
  cacheDir?: string;
  env: Environment;
  onRunnerEvent?: (runner: string, event: AgentEvent) => void;
}

export interface Machine {
  url: string;
  tokens: { admin: string; tenant: string; runner: string };
  runners: number;
  /** Cancels the running jobs and stops the cell. `kill` cuts their `always()` steps short. */
  stop(kill: AbortSignal): Promise<void>;
}

const NAME = 'local';

/** `ubuntu-*` is what most workflows ask for, so it means this machine on any system. */
const LABELS = [
  'ubuntu-*',
  'self-hosted',
  ...(process.platform === 'darwin' ? ['macos', 'macos-*'] : ['linux']),
  process.arch,
];

const Tokens = z.object({ tenant: z.string(), runner: z.string() });

export async function startMachine(options: MachineOptions): Promise<Machine> {
  const { dataDir, port, settings, onLog, env, stateDir } = options;
  await using cleanup = new AsyncDisposableStack();
  const stack = await startStack({ dataDir, port, settings, onLog, endpoint: env.WAGGLE_AWS_ENDPOINT });
  cleanup.defer(stack.stop);

  // Only once for a data folder, so that a restart keeps the tokens and whatever an admin has changed.
  const onboarded = async () => JSON.stringify(await onboard(stack));
  const kept = dataDir
    ? await keptSecret(join(await privateFolder(dataDir, 'cell'), 'tokens.json'), onboarded)
    : await onboarded();
  const tokens = Tokens.parse(JSON.parse(kept.toString()));

  const workDir = await (dataDir ? emptyWorkDir(dataDir) : mkdtemp(join(tmpdir(), 'waggle-work-')));
  cleanup.defer(() => removeTree(workDir));

  const [cancel, kill] = [new AbortController(), new AbortController()];
  setMaxListeners(0, cancel.signal, kill.signal);
  const execute: Execute = async (execution) => {
    const { executeJob } = await import('../runner/job/execute.ts');
    return executeJob({ ...execution, kill: AbortSignal.any([execution.kill, kill.signal]) });
  };
  const runners = options.runners ?? Math.min(Math.max(availableParallelism(), 4), 16);
  const agents = Array.from({ length: runners }, (_, index) => {
    const name = `${NAME}-${index + 1}`;
    const onEvent = (event: AgentEvent) => options.onRunnerEvent?.(name, event);
    return runAgent({
      url: stack.url,
      token: tokens.runner,
      name,
      workDir,
      stateDir,
      cacheDir: options.cacheDir,
      env,
      signal: cancel.signal,
      execute,
      onEvent,
    }).catch((error: unknown) =>
      onLog?.({ level: 'ERROR', service: name, message: `the runner stopped: ${error}` }),
    );
  });
  cleanup.defer(async () => void (await Promise.all(agents)));

  const running = cleanup.move();
  return {
    url: stack.url,
    tokens: { ...tokens, admin: stack.adminToken },
    runners,
    stop(now) {
      cancel.abort();
      if (now.aborted) kill.abort();
      else now.addEventListener('abort', () => kill.abort());
      return running.disposeAsync();
    },
  };
}

async function onboard({ url, adminToken }: Stack): Promise<z.infer<typeof Tokens>> {
  const admin = new Client({ url, token: adminToken });
  await Promise.all([
    admin.call(putTenant, { name: NAME }),
    admin.call(putPool, { name: NAME, labels: LABELS }),
  ]);
  const [tenant, runner] = await Promise.all([
    admin.call(createToken, { grant: { role: 'tenant-admin', tenant: NAME } }),
    admin.call(createToken, { grant: { role: 'runner', pool: NAME } }),
  ]);
  return { tenant: tenant.token, runner: runner.token };
}

/** A killed process leaves its jobs' folders behind. */
async function emptyWorkDir(dataDir: string): Promise<string> {
  const parent = await privateFolder(dataDir, 'cell');
  await removeTree(join(parent, 'work'));
  return privateFolder(parent, 'work');
}

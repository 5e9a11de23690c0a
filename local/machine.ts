/** Local cells that are ready for a workflow: one tenant, one pool, and this machine as its runners. */
import { setMaxListeners } from 'node:events';
import { readdir } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createToken, putPool, putTenant } from '../protocol/admin/admin.ts';
import { changePool, createMachineToken, listPools } from '../protocol/ci/pools.ts';
import { Client, type Send } from '../protocol/client/client.ts';
import { ApiError } from '../protocol/core/errors.ts';
import { LOCAL_TENANT } from '../protocol/core/names.ts';
import { type AgentEvent, runAgent } from '../runner/agent.ts';
import type { Environment, Execute } from '../runner/core/execution.ts';
import { createNumberedFolder } from '../runner/core/numbered-folder.ts';
import { removeTree } from '../runner/core/remove-tree.ts';
import { CannotStart } from './core/cannot-start.ts';
import { DataFolder, type Tokens } from './data/folder.ts';
import { CELL_NAMES, startDeployment } from './deployment.ts';
import { LOCAL_LABELS } from './labels.ts';
import { ProcessProvider } from './process-provider.ts';
import { type Stack, type StackOptions, startStack } from './stack.ts';

export { refusalOf } from './data/data-dir.ts';

export interface MachineOptions
  extends Pick<StackOptions, 'dataDir' | 'throwaway' | 'port' | 'settings' | 'git' | 'onLog'> {
  /** How many, behind a router. Without it, one cell and no router. */
  cells?: number;
  /**
   * `processes` has the autoscaler start a process for each job. Otherwise the runners are a lone cell's, and part of
   * this process, which is quicker. They then keep one token, unless they are `single-use`, as a fork's jobs need.
   */
  mode?: 'processes' | 'single-use';
  /** In each cell. By default one for each core, and at least enough for a small matrix to run side by side. */
  runners?: number;
  /** What a new pool answers to, besides `LOCAL_LABELS`. */
  labels?: string[];
  /** Where the runners keep actions and tools. */
  stateDir: string;
  /** For runners that serve one repository: a dependency cache that outlasts the cell, and more `env`. Asked once the cell is up. */
  forRepository?: () => Promise<{ cacheDir: string; env: Environment }>;
  /** How the runners that are part of this process run a job, if not in the usual way. */
  execute?: Execute;
  env: Environment;
  onRunnerEvent?: (runner: string, event: AgentEvent) => void;
}

export interface Machine extends Pick<Stack, 'git'> {
  url: string;
  tokens: { admin: string; tenant: string; runner: string };
  runners: number;
  /** A quicker way to it and to its signed URLs than the built-in one, where there is one. */
  fetch?: Send;
  /** Cancels the running jobs and stops the cell. `kill` cuts their `always()` steps short. */
  stop(kill: AbortSignal): Promise<void>;
}

/** Of the tenant, its pool and its token. */
const NAME = LOCAL_TENANT;

/** How long pushes and clones that are under way may hold up a stop. */
const GIT_DRAIN_MS = 30_000;

interface Front extends Pick<Stack, 'git'> {
  url: string;
  adminToken: string;
  /** The cells' names at the router. A lone cell has none. */
  cells: (string | undefined)[];
  fetch?: Send;
  stop(): Promise<void>;
}

export async function startMachine(options: MachineOptions): Promise<Machine> {
  const { dataDir, onLog, env, stateDir, onRunnerEvent: onEvent } = options;
  await using cleanup = new AsyncDisposableStack();
  const data = dataDir ? new DataFolder(dataDir) : undefined;
  const known = data?.readTokens();

  // A cell launches machines as soon as it is up, which is also when the data folder is known to be ours alone.
  let made: string | undefined;
  const ownWorkDir = (): string => {
    made ??= createNumberedFolder(
      dataDir ? join(dataDir, 'cell', 'work', 'up-') : join(tmpdir(), 'waggle-work-'),
    );
    return made;
  };
  cleanup.defer(async () => void (made && (await removeTree(made))));
  const providers: ProcessProvider[] = [];
  const front = await startFront(options, known?.runners.length ?? 0, (url) => {
    const onComplaint = (service: string, message: string) => onLog?.({ level: 'WARN', service, message });
    const local = new ProcessProvider(url, { workDir: ownWorkDir(), stateDir, env, onEvent, onComplaint });
    providers.push(local);
    return { local };
  });
  cleanup.defer(front.stop);
  const [cancel, kill] = [new AbortController(), new AbortController()];
  setMaxListeners(0, cancel.signal, kill.signal);
  cleanup.defer(() =>
    front.git?.service?.stop(AbortSignal.any([kill.signal, AbortSignal.timeout(GIT_DRAIN_MS)])),
  );
  cleanup.defer(
    async () => void (await Promise.all(providers.map((provider) => provider.stop(kill.signal)))),
  );
  const workDir = ownWorkDir();
  if (dataDir) await clearWorkDir(workDir);

  // Only what a data folder lacks, so that a restart keeps the tokens and whatever an admin has changed.
  const tokens = await onboard(front, known, options);
  if (tokens.runners.length !== known?.runners.length) data?.writeTokens(tokens);

  const runners = options.runners ?? Math.min(Math.max(availableParallelism(), 4), 16);
  if (options.mode === 'processes')
    await Promise.all(front.cells.map((cell) => scaleTo(front, cell, runners)));
  else {
    const own = await options.forRepository?.();
    const seat = async (name: string): Promise<void> => {
      while (!cancel.signal.aborted) {
        const token =
          tokens.runners[0] || (await adminOf(front).call(createMachineToken, { pool: NAME })).token;
        await runAgent({
          ...{
            url: front.url,
            token,
            name,
            workDir,
            stateDir,
            cacheDir: own?.cacheDir,
            env: { ...own?.env, ...env },
          },
          execute: options.execute,
          fetch: front.fetch,
          signal: cancel.signal,
          kill: kill.signal,
          onEvent: (event) => onEvent?.(name, event),
        });
      }
    };
    const seats = Array.from({ length: runners }, (_, index) => `${NAME}-${index + 1}`).map((name) =>
      seat(name).catch((error: unknown) =>
        onLog?.({ level: 'ERROR', service: name, message: `the runner stopped: ${error}` }),
      ),
    );
    cleanup.defer(async () => void (await Promise.all(seats)));
  }

  const running = cleanup.move();
  return {
    url: front.url,
    tokens: { admin: front.adminToken, tenant: tokens.tenant, runner: tokens.runners[0] ?? '' },
    runners,
    fetch: front.fetch,
    git: front.git,
    stop(now) {
      cancel.abort();
      if (now.aborted) kill.abort();
      else now.addEventListener('abort', () => kill.abort());
      return running.disposeAsync();
    },
  };
}

async function startFront(
  options: MachineOptions,
  cellsBefore: number,
  providers: StackOptions['providers'],
): Promise<Front> {
  const { dataDir, port, settings, onLog, cells: count } = options;
  const ground = {
    dataDir,
    git: options.git,
    throwaway: options.throwaway,
    endpoint: options.env.WAGGLE_AWS_ENDPOINT,
  };
  if (count === undefined) {
    const stack = await startStack({ ...ground, port, settings, onLog, providers });
    return { ...stack, cells: [undefined] };
  }
  if (count < cellsBefore) {
    throw new CannotStart(
      `${dataDir} has ${cellsBefore} cells, and any may have tenants. Start them all, or choose another folder`,
    );
  }
  const names = CELL_NAMES.slice(0, count);
  const cells = Object.fromEntries(names.map((name) => [name, { settings, onLog, providers }]));
  const {
    router,
    cells: started,
    stop,
  } = await startDeployment({ ...ground, cells, router: { port, onLog } });
  return { ...router, cells: names, git: started.values().next().value?.git, stop };
}

function adminOf({ url, adminToken: token, fetch }: Front, cell?: string): Client {
  return new Client({ url, token, cell, fetch });
}

/** Nothing on this machine is isolated, so its pool loses nothing by `reuse`, and takes no fork's job unapproved. */
async function onboard(front: Front, known: Tokens | undefined, options: MachineOptions): Promise<Tokens> {
  const reuse = options.mode !== 'single-use';
  const labels = [...LOCAL_LABELS, ...(options.labels ?? [])];
  const addTenant = async () => {
    const admin = adminOf(front);
    await unlessConflict(admin.call(putTenant, { name: NAME, replace: false }));
    return (await admin.call(createToken, { grant: { role: 'tenant-admin', tenant: NAME }, name: NAME }))
      .token;
  };
  const addPool = async (cell: string | undefined) => {
    const admin = adminOf(front, cell);
    await unlessConflict(admin.call(putPool, { name: NAME, labels, reuse, replace: false }));
    if (!reuse) return '';
    const made = await unlessConflict(admin.call(createToken, { grant: { role: 'runner', pool: NAME } }));
    return made?.token ?? '';
  };
  const [tenant, runners] = await Promise.all([
    known?.tenant ?? addTenant(),
    Promise.all(front.cells.map((cell, n) => known?.runners[n] ?? addPool(cell))),
  ]);
  return { tenant, runners };
}

/** A folder that has lost its tokens keeps what an admin has changed, such as a pool that takes no reusable token. */
function unlessConflict<Reply>(call: Promise<Reply>): Promise<Reply | undefined> {
  return call.catch((error: unknown) => {
    if (error instanceof ApiError && error.code === 'conflict') return undefined;
    throw error;
  });
}

async function scaleTo(front: Front, cell: string | undefined, max: number): Promise<void> {
  const admin = adminOf(front, cell);
  const pool = (await admin.call(listPools, {})).pools.find(({ name }) => name === NAME);
  if (!pool) return;
  const min = Math.min(pool.min, max);
  await admin.call(changePool, { name: NAME, min, max, providers: max > 0 ? [{ provider: 'local' }] : [] });
}

/** A killed process leaves its jobs' folders behind, beside this one's. */
async function clearWorkDir(own: string): Promise<void> {
  const folders = (await readdir(dirname(own))).map((name) => join(dirname(own), name));
  await Promise.all(folders.filter((folder) => folder !== own).map((folder) => removeTree(folder)));
}

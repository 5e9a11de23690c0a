/** The provider whose machines are processes of this user. They isolate nothing. */
import { type ChildProcess, spawn } from 'node:child_process';
import { extname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import {
  type Instance,
  type LaunchOrder,
  type Provider,
  Throttled,
} from '../cells/platform/runtime/provider.ts';
import type { AgentEvent } from '../runner/agent.ts';
import type { Environment } from '../runner/core/execution.ts';
import { createNumberedFolder } from '../runner/core/numbered-folder.ts';
import { removeTree } from '../runner/core/remove-tree.ts';

interface ProcessOptions {
  /** Each machine gets a folder of its own in here. */
  workDir: string;
  /** Where all of them keep actions and tools. */
  stateDir: string;
  env: Environment;
  /** Node's arguments. By default, those that run `runner/machine.ts` or its bundle. */
  program?: string[];
  onEvent?: (runner: string, event: AgentEvent) => void;
  /** A line that a machine wrote as it failed. */
  onComplaint?: (runner: string, line: string) => void;
}

interface Running extends Instance {
  pool: string;
  child: ChildProcess;
  /** Its folder has gone too. */
  gone: Promise<void>;
}

/** As long as anybody would repeat an order. */
const ORDERS_REMEMBERED = 1000;

function machineProgram(): string[] {
  const beside = (path: string) => fileURLToPath(new URL(path, import.meta.url));
  if (extname(import.meta.url) !== '.ts') return [beside('machine.js')];
  return ['--import', beside('../scripts/from-source.ts'), beside('../runner/machine.ts')];
}

export class ProcessProvider implements Provider {
  readonly limits = { perOrder: 16, burst: 256, perSecond: 100 };
  readonly #url: string;
  readonly #options: ProcessOptions;
  /** By ref, which is not the pid: that may be another process's by the time it is terminated. */
  readonly #running = new Map<string, Running>();
  readonly #orders = new Map<string, Instance[]>();
  #stopping = false;

  constructor(cellUrl: string, options: ProcessOptions) {
    this.#url = cellUrl;
    this.#options = options;
  }

  async launch({ clientToken, pool, machines }: LaunchOrder): Promise<Instance[]> {
    if (this.#stopping) throw new Throttled('the host is stopping');
    const instances = this.#orders.get(clientToken) ?? machines.map((machine) => this.#start(pool, machine));
    this.#orders.set(clientToken, instances);
    if (this.#orders.size > ORDERS_REMEMBERED) this.#orders.delete(this.#orders.keys().next().value ?? '');
    return instances;
  }

  /** The runner's watchdog then kills whatever its job left. */
  async terminate(refs: string[]): Promise<void> {
    const machines = refs.flatMap((ref) => this.#running.get(ref) ?? []);
    for (const { child } of machines) child.kill('SIGKILL');
    await Promise.all(machines.map(({ gone }) => gone));
  }

  async list(pool: string): Promise<Instance[]> {
    return [...this.#running.values()].flatMap(({ id, ref, pool: own }) => (own === pool ? { id, ref } : []));
  }

  /** Cancels the running jobs, and launches no more. `kill` cuts their `always()` steps short. */
  async stop(kill?: AbortSignal): Promise<void> {
    this.#stopping = true;
    const interrupt = () => {
      for (const { child } of this.#running.values()) child.kill('SIGINT');
    };
    interrupt();
    // Two signals at once would arrive as one.
    const insist = setInterval(() => kill?.aborted && interrupt(), 100);
    await Promise.all([...this.#running.values()].map(({ gone }) => gone));
    clearInterval(insist);
  }

  #start(pool: string, { id, token }: LaunchOrder['machines'][number]): Instance {
    const { workDir, stateDir, env, program = machineProgram(), onEvent, onComplaint } = this.#options;
    const ref = `${pool}-${id}`;
    const folder = createNumberedFolder(join(workDir, 'machine-'));
    const child = spawn(process.execPath, program, {
      env: {
        // The host's own tokens are not the machine's business.
        ...Object.fromEntries(
          Object.entries(env).filter(([name]) => !/^WAGGLE_(SPOT_|PROVIDER$|.*TOKEN$)/.test(name)),
        ),
        WAGGLE_URL: this.#url,
        WAGGLE_MACHINE_TOKEN: token,
        WAGGLE_MACHINE_DIR: folder,
        WAGGLE_STATE_DIR: stateDir,
      },
      // Out of the terminal's reach: Ctrl-C comes through `stop`.
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    const complain = (line: string) => onComplaint?.(ref, line);
    if (child.stderr) createInterface(child.stderr).on('line', complain);
    if (child.stdout) {
      createInterface(child.stdout).on('line', (line) => {
        try {
          onEvent?.(ref, JSON.parse(line));
        } catch {
          complain(line);
        }
      });
    }
    // Not 'exit': the watchdog of a runner that was killed needs the folder, to send the rest of the log.
    const gone = new Promise((resolve) => child.once('close', resolve).once('error', resolve))
      .then((cause) => {
        if (cause instanceof Error) complain(cause.message);
        return removeTree(folder);
      })
      .catch((error: unknown) => complain(String(error)))
      .finally(() => this.#running.delete(ref));
    this.#running.set(ref, { id, ref, pool, child, gone });
    return { id, ref };
  }
}

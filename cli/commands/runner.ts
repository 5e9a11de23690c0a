import { mkdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { cacheFolder } from '../core/folders.ts';
import { catchInterrupts } from '../core/interrupts.ts';
import { runnerEnv } from '../core/runner-env.ts';
import { describeAgentEvent } from '../display/agent-event.ts';
import { type ServerOptions, serverOf } from '../session/server.ts';
import { REAL_HOME, withServer } from './options.ts';

interface RunnerOptions extends ServerOptions {
  name?: string;
  workDir?: string;
  stateDir?: string;
  once?: boolean;
  realHome?: boolean;
}

export function register(program: Command): void {
  withServer(program.command('runner'), 'WAGGLE_RUNNER_TOKEN or WAGGLE_TOKEN')
    .summary("run a pool's jobs on this machine")
    .description(
      "Takes the jobs of its token's pool, one at a time, and runs them as this user. A first SIGINT or SIGTERM lets the current job finish, and a second cancels it.",
    )
    .option('--name <NAME>', 'what the cell and the jobs call this runner (default: the host name)')
    .option('--state-dir <DIR>', 'where actions and tools are kept between jobs (default: ~/.cache/waggle)')
    .option('--work-dir <DIR>', 'where each job gets a fresh folder (default: "work" in the state folder)')
    .option('--real-home', REAL_HOME)
    .option('--once', 'exit after one job, as it always does with a token from "waggle pool join"')
    .action(runner);
}

async function runner(options: RunnerOptions): Promise<void> {
  const server = serverOf(options, 'runner');
  const stateDir = resolve(options.stateDir ?? cacheFolder());
  const workDir = resolve(options.workDir ?? join(stateDir, 'work'));
  await mkdir(workDir, { recursive: true, mode: 0o700 });
  const say = (line: string) => console.log(`${new Date().toISOString()} ${line}`);

  using interrupts = catchInterrupts();
  interrupts.first.addEventListener('abort', () =>
    say('stopping after the current job, which a second signal cancels'),
  );
  const { runAgent } = await import('../../runner/agent.ts');
  await runAgent({
    ...server,
    name: (options.name ?? hostname()).slice(0, 64),
    workDir,
    stateDir,
    env: runnerEnv(options),
    drain: interrupts.first,
    signal: interrupts.second,
    once: options.once,
    onEvent: (event) => say(describeAgentEvent(event)),
  });
}

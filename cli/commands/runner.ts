import { mkdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { cacheFolder } from '../core/folders.ts';
import { catchInterrupts } from '../core/interrupts.ts';
import { runnerEnv } from '../core/runner-env.ts';
import { describeAgentEvent } from '../display/agent-event.ts';
import { type ServerOptions, serverOf } from '../session/server.ts';

interface RunnerOptions extends ServerOptions {
  name?: string;
  workDir?: string;
  stateDir?: string;
  once?: boolean;
  realHome?: boolean;
}

export async function runner(options: RunnerOptions): Promise<void> {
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

import type { JobLog } from '../output/job-log.ts';
import { type LineReader, LineSplitter } from '../output/lines.ts';
import type { Exit, Invocation, JobProcesses } from './job-processes.ts';

interface Surroundings {
  processes: JobProcesses;
  log: JobLog;
}

/** Runs a process and hands its output over as lines. The two streams never share a line. */
export async function runReading(
  { processes, log }: Surroundings,
  invocation: Invocation,
  reader: LineReader,
  stop: AbortSignal,
): Promise<Exit> {
  const out = new LineSplitter(log.masker, reader);
  const err = new LineSplitter(log.masker, reader);
  const exit = await processes.run(invocation, {
    stdout: (bytes) => out.write(bytes),
    stderr: (bytes) => err.write(bytes),
    stop,
  });
  for (const stream of [out, err]) {
    if (stop.aborted || 'signal' in exit) stream.breakOff();
    else stream.end();
  }
  return exit;
}

/** For the runner's own tools, whose output is logged and never obeyed. */
export async function runLogged(
  surroundings: Surroundings,
  invocation: Invocation,
  stop: AbortSignal,
): Promise<void> {
  const { log } = surroundings;
  const reader: LineReader = {
    lines: (text) => log.write(text),
    fragment: (text, unfinished) => log.fragment(text, unfinished),
  };
  const ending = describeExit(await runReading(surroundings, invocation, reader, stop));
  if (ending !== undefined) throw new Error(`${invocation.file} ${invocation.args[0]} ${ending}`);
}

/** Nothing, if it succeeded. */
export function describeExit(exit: Exit): string | undefined {
  if ('signal' in exit) return `was killed by ${exit.signal}`;
  return exit.code === 0 ? undefined : `exited with code ${exit.code}`;
}

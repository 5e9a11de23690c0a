// `docker exec` passes no signal on: stopping the client leaves its process running in the container.
import type { Delays } from '../core/execution.ts';
import { pause } from '../core/retry.ts';
import { Termination } from '../processes/job-processes.ts';
import type { Docker } from './docker.ts';

/** A step's processes in a container are those that have its value of this variable. */
export const STEP_MARK = 'RUNNER_STEP_TRACKING_ID';

const POLL_MS = 100;

/** Prints those that got the signal. */
const SIGNAL = `
  for file in $(grep -ls "$1" /proc/[0-9]*/environ); do
    pid=\${file#/proc/}; kill -"$2" "\${pid%/*}" 2>/dev/null && echo "$pid"
  done; true`;

/** With the signals and the delays that a step on the runner gets. If that fails, they end with the container. */
export async function stopStepIn(
  docker: Docker,
  { container, mark, delays, reason }: { container: string; mark: string; delays: Delays; reason: unknown },
  halt: AbortSignal,
): Promise<void> {
  const send = (signal: string): Promise<string> =>
    docker.call(['exec', container, 'sh', '-c', SIGNAL, 'sh', mark, signal], halt).catch(() => '');
  const { interruptMs, terminateMs } = delays;
  const graces =
    reason instanceof Termination
      ? { TERM: interruptMs + terminateMs }
      : { INT: interruptMs, TERM: terminateMs };
  for (const [signal, graceMs] of Object.entries(graces)) {
    const deadline = performance.now() + graceMs;
    let running = await send(signal);
    while (running && performance.now() < deadline) {
      await pause(POLL_MS, halt);
      running = await send('0');
    }
    if (!running) return;
  }
  await send('KILL');
}

import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';

/** Only catches hangs, and ends before the test's own time-out so that it can say what it last saw. */
const PATIENCE_MS = 90_000;

/** Reads until `done` accepts the value, which by default is any truthy one. */
export async function until<T>(
  read: () => T | Promise<T>,
  done: (value: T) => unknown = Boolean,
): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let pause = 10; ; pause = Math.min(pause * 1.5, 100)) {
    const value = await read();
    if (done(value)) return value;
    if (Date.now() > deadline) throw new Error(`still waiting, and last saw ${inspect(value, { depth: 5 })}`);
    await sleep(pause);
  }
}

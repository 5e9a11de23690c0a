export function batches<T>(all: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(all.length / size) }, (_, n) => all.slice(n * size, (n + 1) * size));
}

/** How many calls one invocation has under way at once: half of the SDK's pool of sockets. */
export const FAN_OUT = { concurrency: 25 };

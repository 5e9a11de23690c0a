export interface Interrupts extends Disposable {
  /** Wind down in good order. */
  first: AbortSignal;
  /** Stop now, but still clean up. */
  second: AbortSignal;
  /** While another program has the terminal, a Ctrl-C is meant for that. */
  ignoreCtrlC(): Disposable;
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** One Ctrl-C arrives from the terminal, and again from npm and the launcher, which pass signals on. */
const ECHO_MS = 300;

/** Exiting leaves jobs running, so an impatient third Ctrl-C must not cut short the second's work. */
const STUCK_MS = 10_000;

/**
 * Counts interrupts until it is disposed of. If the clean-up is stuck, a further one exits on the spot.
 * Nobody is there to repeat a SIGTERM or a SIGHUP, so after `graceMs` one of those counts as the second too.
 */
export function catchInterrupts(graceMs?: number): Interrupts {
  const stages = [new AbortController(), new AbortController()] as const;
  let lastAt = -Infinity;
  let grace: NodeJS.Timeout | undefined;
  let ignoring = false;
  const onSignal = (name: NodeJS.Signals) => {
    if (name === 'SIGINT' && ignoring) return;
    if (name !== 'SIGINT' && graceMs !== undefined)
      grace ??= setTimeout(() => stages[1].abort(new Error('interrupted')), graceMs);
    const next = stages.find(({ signal }) => !signal.aborted);
    if (performance.now() - lastAt < (next ? ECHO_MS : STUCK_MS)) return;
    if (!next) process.exit(1);
    next.abort(new Error('interrupted'));
    lastAt = performance.now();
  };
  // `waggle run | head` has lost its reader, which asks for the same as Ctrl-C.
  const onBrokenPipe = () => stages[0].abort(new Error('interrupted'));

  for (const signal of SIGNALS) process.on(signal, onSignal);
  for (const stream of [process.stdout, process.stderr]) stream.on('error', onBrokenPipe);
  return {
    first: stages[0].signal,
    second: stages[1].signal,
    ignoreCtrlC() {
      ignoring = true;
      return {
        [Symbol.dispose]() {
          ignoring = false;
        },
      };
    },
    [Symbol.dispose]() {
      clearTimeout(grace);
      for (const signal of SIGNALS) process.off(signal, onSignal);
    },
  };
}

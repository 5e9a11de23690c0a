import { Logger } from '@aws-lambda-powertools/logger';
import { TableUnavailable } from '../../../cells/platform/store/errors.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { World } from '../world/world.ts';
import { Injected } from './network.ts';

type Entry = Parameters<Logger['error']>;

/** Writes to the trace. Handlers log what they catch, so an error that no fault explains is a violation. */
export function watchfulLogger(world: World, name: string): Logger {
  return new WatchfulLogger(([message, details]) => {
    const error = typeof details === 'object' && 'error' in details ? details.error : undefined;
    world.trace.note(name, `log: ${message}${error ? `: ${error}` : ''}`);
    if (error instanceof Error && !isExpected(error, name))
      world.violate('no-surprise', `${name}: ${error.stack}`);
  });
}

function isExpected(error: Error, name: string): boolean {
  if (error instanceof TableUnavailable) return error.cause === undefined || error.cause instanceof Injected;
  // What the router hears from a cell under faults, or of a step that it took too late.
  if (error instanceof ApiError && name.startsWith('router-'))
    return error.retryable || error.code === 'conflict';
  // A scheduler that keeps losing to a rival gives up, and its message comes back.
  return error instanceof Injected || /injected$|other passes keep changing the ledger$/.test(error.message);
}

class WatchfulLogger extends Logger {
  readonly #onEntry: (entry: Entry) => void;

  constructor(onEntry: (entry: Entry) => void) {
    super({ logLevel: 'SILENT' });
    this.#onEntry = onEntry;
  }

  override warn(...entry: Entry): void {
    this.#onEntry(entry);
  }

  override error(...entry: Entry): void {
    this.#onEntry(entry);
  }
}

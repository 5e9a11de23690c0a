import type { GitStore } from '../../../cells/git/store.ts';
import type { Cell } from '../../../cells/platform/cell.ts';
import type { CodeSearch } from '../../../cells/search/instance/code-search.ts';
import type { ApiError } from '../../../protocol/core/errors.ts';
import type { Operation } from './operations.ts';
import type { Uploads } from './relay.ts';

/** What one HTTP request, or one SSH command, is served with. */
export interface GitContext {
  cell: Cell;
  store: GitStore;
  /** Its `secret` and `hostKey` are the same in every instance of a deployment. */
  instance: { secret: Uint8Array; hostKey: string; uploads: Uploads; search: CodeSearch };
  /** Aborts when the client has left, the time is up, or the service has ended. Give it to every git process. */
  signal: AbortSignal;
  /**
   * Call it once the caller is authorized, and before storage is touched. It waits for room in the transport's budget,
   * holds that room until the request ends, and sets the operation's time-out. It throws an `ApiError` to shed the request.
   * An account is a tenant's name, or what `accountOf` gives.
   */
  admit(account: string, operation: Operation): Promise<void>;
  /** Makes room in the budget for a request of which this much is kept in memory. */
  reserve(bytes: number): Promise<void>;
  /** Adds to its line in the log, and so takes no secret. */
  note(details: Record<string, unknown>): void;
  /** What to tell the client. After an abort, any error is only its consequence. */
  refusalFor(error: unknown): ApiError;
}

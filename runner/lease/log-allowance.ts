import type { LogEntry } from '../../protocol/ci/logs.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { clip } from '../core/failure.ts';

export interface LogLimits {
  logBytes: number;
  logLines: number;
}

/** What may still be logged past the limit, and up to which multiple of it. The cell takes a little more. */
const RESERVE: Partial<Record<NonNullable<LogEntry['kind']>, number>> = {
  error: 1.03,
  begin: 1.06,
  end: 1.06,
};
const RESERVE_CHARACTERS = 1000;

/** Keeps a log within its limit. Past that, the log says so, and shows only how each step went. */
export class LogAllowance {
  readonly #limits: LogLimits;
  #bytes = 0;
  #lines = 0;
  #inGroup = false;
  #marked = false;

  constructor(limits: LogLimits = LIMITS) {
    this.#limits = limits;
  }

  spend(bytes: number, lines: number): void {
    this.#bytes += bytes;
    this.#lines += lines;
  }

  /** What to log in the entry's place. */
  admit(entry: LogEntry): LogEntry[] {
    const { logBytes, logLines } = this.#limits;
    const { step, at, kind, background } = entry;
    const used = Math.max(this.#bytes / logBytes, this.#lines / logLines);
    if (used < 1) {
      if (kind === 'group' || kind === 'endgroup' || kind === 'end') this.#inGroup = kind === 'group';
      return [entry];
    }
    const entries: LogEntry[] = [];
    if (!this.#marked) {
      this.#marked = true;
      // Or the mark would be folded away.
      if (this.#inGroup) entries.push({ step, at, kind: 'endgroup', text: '' });
      const limit = this.#bytes >= logBytes ? `${logBytes / 1024 ** 2} MiB` : `${logLines} lines`;
      const text = `The log has reached its limit of ${limit}. The job goes on, but only its steps' names, errors and results are logged.`;
      entries.push({ step, at, kind: 'warning', text });
    }
    if (kind && used < (RESERVE[kind] ?? 0))
      entries.push({ step, at, kind, background, text: clip(entry.text, RESERVE_CHARACTERS) });
    return entries;
  }
}

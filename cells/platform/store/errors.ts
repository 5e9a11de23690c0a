import * as z from 'zod';

/** Stored data that will never parse, so that trying again is pointless. */
export class Corrupt extends Error {
  override readonly name: string = 'Corrupt';

  constructor(what: string, cause?: unknown) {
    const detail = cause instanceof z.ZodError ? z.prettifyError(cause).replaceAll('\n', ' ') : String(cause);
    super(cause ? `${what} cannot be read: ${detail}` : `${what} is missing`);
  }
}

/** The table throttled, failed or timed out, even after the SDK's retries. A write may have landed. */
export class TableUnavailable extends Error {
  override readonly name = 'TableUnavailable';
}

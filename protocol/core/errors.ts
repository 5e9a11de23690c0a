import * as z from 'zod';

export const STATUS = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  /** The lease is gone for good. A runner never retries this. */
  revoked: 409,
  'too-large': 413,
  /** The caller's cell is the one at `url`, for this request and those that follow. Not 421, which `fetch` repeats. */
  moved: 409,
  /** Not here, but the cell at `url`, which the tenant is leaving, may have it. */
  elsewhere: 409,
  /** Nothing was done. The `Retry-After` header says when to try again. */
  'rate-limited': 429,
  internal: 500,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof STATUS;

export const ErrorBody = z.object({
  error: z.object({
    code: z.custom<ErrorCode>((code) => typeof code === 'string' && Object.hasOwn(STATUS, code)),
    message: z.string(),
    url: z.string().optional(),
    /** The fields of the request that the message names in double quotes. A client may put its own names there. */
    fields: z.array(z.string()).optional(),
  }),
});

/** Thrown by a cell to refuse a request, and by the client when one was refused or never answered. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly code: ErrorCode;
  readonly url: string | undefined;
  readonly fields: string[] | undefined;
  /** How long the server has asked the caller to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(
    code: ErrorCode,
    message: string,
    options?: ErrorOptions & { url?: string; fields?: string[]; retryAfterMs?: number },
  ) {
    super(message, options);
    this.code = code;
    this.url = options?.url;
    this.fields = options?.fields;
    this.retryAfterMs = options?.retryAfterMs;
  }

  /** Every route can be repeated safely, so this is only about whether repeating can help. */
  get retryable(): boolean {
    return STATUS[this.code] >= 500 || this.code === 'rate-limited';
  }
}

export function strayCursor(page = 'an earlier page'): ApiError {
  return new ApiError('invalid', `"after" must be the "next" of ${page}`, { fields: ['after'] });
}

export function notReplaced(what: string): ApiError {
  return new ApiError('conflict', `there is a ${what} already, with other settings, which stay as they are`, {
    fields: ['replace'],
  });
}

export function isRetryable(error: unknown): error is ApiError {
  return error instanceof ApiError && error.retryable;
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // `fetch` hides what went wrong behind "fetch failed".
  return error.message === 'fetch failed' && error.cause ? messageOf(error.cause) : error.message;
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // `fetch` hides what went wrong behind "fetch failed".
  return error.message === 'fetch failed' && error.cause ? messageOf(error.cause) : error.message;
}

/** Whether a system call failed with one of these codes. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** Shortens text that the protocol limits. Mask first: half a secret is no longer recognised. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

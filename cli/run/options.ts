import type { SelectionOptions } from '../selection.ts';
import { configuredUrl, type ServerOptions } from '../server.ts';

/** What decides which runners there are, and what becomes of a job that has none. */
export interface RunnerOptions extends ServerOptions {
  local?: boolean;
  label?: string[];
  skipUnmatched?: boolean;
}

export interface RunOptions extends SelectionOptions, RunnerOptions {
  secret?: string[];
  secretFile?: string[];
  priority: number;
  runners?: number;
  json?: boolean;
}

export function isRemote(options: RunnerOptions): boolean {
  // Whoever passes a token means a server, and must not find the steps running here instead.
  return !options.local && Boolean(configuredUrl(options) ?? options.token);
}

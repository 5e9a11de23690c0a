import type { SelectionOptions } from '../selection.ts';
import { configuredUrl, type ServerOptions } from '../server.ts';

export interface RunOptions extends SelectionOptions, ServerOptions {
  secret?: string[];
  secretFile?: string[];
  priority: number;
  local?: boolean;
  runners?: number;
  skipUnmatched?: boolean;
  json?: boolean;
}

export function isRemote(options: RunOptions): boolean {
  // Whoever passes a token means a server, and must not find the steps running here instead.
  return !options.local && Boolean(configuredUrl(options) ?? options.token);
}

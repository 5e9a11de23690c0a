import type { Strings } from '../../protocol/core/names.ts';
import { BadInput } from '../core/bad-input.ts';
import type { Interrupts } from '../core/interrupts.ts';
import { configuredUrl, type ServerOptions } from '../session/server.ts';
import type { Debugger } from './debug.ts';
import type { Reuse } from './reuse.ts';
import type { SelectionOptions } from './selection.ts';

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
  realHome?: boolean;
  env?: string[];
  debug?: boolean;
  watch?: boolean;
  detach?: boolean;
  json?: boolean;
}

/** What stays the same from one run of `--watch` to the next. */
export interface RunRequest {
  options: RunOptions;
  secrets: Strings;
  env: Strings;
  interrupts: Interrupts;
  debug?: Debugger;
  /** For `rerun`: when the run that it repeats ended. */
  repeats?: number;
  /** For `rerun --failed`. */
  reuse?: Reuse;
}

export function isRemote(options: RunnerOptions): boolean {
  // Whoever passes a token means a server, and must not find the steps running here instead.
  return !options.local && Boolean(configuredUrl(options) ?? options.token);
}

/** Refuses the options that mean nothing where the run is to take place. */
export function checkPlace(options: RunOptions): void {
  if (isRemote(options)) {
    const flag =
      (options.runners !== undefined && '--runners') ||
      (options.debug && '--debug') ||
      (options.realHome && '--real-home');
    if (flag) throw new BadInput(`${flag} is for a throwaway cell, and a server is configured. Add --local`);
  } else if (options.detach) {
    const remedy = options.local
      ? 'Leave out --local'
      : 'Run "waggle login URL", or "waggle up" for a local one';
    throw new BadInput(
      `--detach needs a server, since a run on this machine ends with its command. ${remedy}`,
    );
  }
}

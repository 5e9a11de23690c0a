/** The options of a local run, as `waggle rerun` repeats them. Of a secret, only the name is kept. */
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod';
import type { Strings } from '../../protocol/core/names.ts';
import type { ServerOptions } from '../session/server.ts';
import type { RunOptions } from './options.ts';

const Texts = z.array(z.string()).optional();

/** They say where a run takes place, or how one command shows it. */
type Forgotten = keyof ServerOptions | 'local' | 'detach' | 'debug' | 'watch' | 'json';

/** Parsing drops whatever is not listed here. */
export const RememberedOptions = z.object({
  directory: z.string(),
  workflow: Texts,
  job: Texts,
  matrix: Texts,
  event: z.string(),
  payload: z.string().optional(),
  base: z.string().optional(),
  input: Texts,
  var: Texts,
  varFile: Texts,
  env: Texts,
  /** Those that named a variable of the environment. */
  secret: Texts,
  secretFile: Texts,
  /** Of all its secrets, however they were given. */
  secretNames: z.array(z.string()),
  label: Texts,
  skipUnmatched: z.boolean().optional(),
  priority: z.number(),
  runners: z.number().optional(),
  realHome: z.boolean().optional(),
} satisfies Record<Exclude<keyof RunOptions, Forgotten> | 'secretNames', z.ZodType>);
export type RememberedOptions = z.infer<typeof RememberedOptions>;

/** Paths become absolute, since the next command may start in another folder. */
export function rememberOptions(options: RunOptions, secrets: Strings): RememberedOptions {
  const { directory, payload, varFile, secret, secretFile } = options;
  return RememberedOptions.parse({
    ...options,
    directory: resolve(directory),
    payload: payload && resolve(payload),
    varFile: varFile?.map((file) => resolve(file)),
    secret: lastOfEachName(secret ?? []).filter((given) => !given.includes('=')),
    secretFile: secretFile?.map((file) => resolve(file)).filter(canBeReadAgain),
    secretNames: Object.keys(secrets),
  });
}

/** Of options such as `A=1` and `A`, those that count. */
export function lastOfEachName(given: string[]): string[] {
  return [...new Map(given.map((each) => [each.split('=')[0], each])).values()];
}

/** A pipe, such as that of `--secret-file <(…)`, cannot. */
export function canBeReadAgain(file: string): boolean {
  return !file.startsWith('/dev/') && statSync(file, { throwIfNoEntry: false })?.isFile() === true;
}

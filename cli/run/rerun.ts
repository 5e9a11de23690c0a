/** `waggle rerun` without a server: the last run's options, on the working tree as it is now. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Strings } from '../../protocol/core/names.ts';
import { sameName } from '../../workflow/core/template.ts';
import { BadInput } from '../core/bad-input.ts';
import { namedValues } from '../core/named-values.ts';
import type { LastRun } from './last-run.ts';
import type { RunOptions } from './options.ts';
import { canBeReadAgain, lastOfEachName } from './remembered-options.ts';

/** What may be given anew. It is added to what the last run had. */
export interface RerunOptions
  extends Pick<RunOptions, 'secret' | 'secretFile' | 'env' | 'debug' | 'watch' | 'json'> {
  failed?: boolean;
}

export async function repeatOptions(
  last: LastRun,
  given: RerunOptions,
): Promise<{ options: RunOptions; secrets: Strings }> {
  const { secretNames, ...earlier } = last.options;
  const secretFile = [
    ...(earlier.secretFile ?? []).filter(canBeReadAgain),
    ...(given.secretFile ?? []).map((file) => resolve(file)),
  ];
  const inherited = (earlier.secret ?? []).filter((name) => process.env[name] !== undefined);
  const secret = [...inherited, ...(given.secret ?? [])];
  const secrets = await namedValues('--secret', secretFile, secret);

  // A variable that merely has a secret's name is not taken: it may hold the real token where the run had a dummy.
  const missing = secretNames.filter((name) => !Object.keys(secrets).some((known) => sameName(known, name)));
  if (missing.length > 0) {
    throw new BadInput(
      `the last run had secrets whose values are not stored. Give them again: ${missing.map((name) => `--secret ${name}=VALUE`).join(' ')}`,
    );
  }
  const env = lastOfEachName([...(earlier.env ?? []), ...(given.env ?? [])]);
  const unset = [...env, ...(earlier.var ?? [])].find(
    (each) => !each.includes('=') && !(each in process.env),
  );
  if (unset && !given.env?.includes(unset))
    throw new BadInput(`the last run took ${unset} from the environment, where it is no longer set`);

  const options: RunOptions = {
    ...earlier,
    directory: existsSync(earlier.directory) ? earlier.directory : last.top,
    secret,
    secretFile: [...new Set(secretFile)],
    env,
    local: true,
    debug: given.debug,
    watch: given.watch,
    json: given.json,
  };
  return { options, secrets };
}

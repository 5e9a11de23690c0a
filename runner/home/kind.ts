import { homedir } from 'node:os';
import type { Environment, Host } from '../core/execution.ts';

/**
 * What a job's HOME is: a `fresh` folder, the user's `real` one because they asked for that, or the real one of a
 * machine that is `dedicated` to this job.
 */
type HomeKind = 'fresh' | 'real' | 'dedicated';

export function homeKind({ dedicated, env }: Host): HomeKind {
  if (dedicated) return 'dedicated';
  return env.WAGGLE_REAL_HOME === 'true' ? 'real' : 'fresh';
}

export function userHome(env: Environment): string {
  return env.HOME || homedir();
}

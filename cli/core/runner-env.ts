import type { Environment } from '../../runner/core/execution.ts';

/** A runner's settings are in its environment, which also reaches the runners that are processes of their own. */
export function runnerEnv({ realHome }: { realHome?: boolean }): Environment {
  return { ...process.env, ...(realHome && { WAGGLE_REAL_HOME: 'true' }) };
}

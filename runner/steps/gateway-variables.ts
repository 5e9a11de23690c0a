import { messageOf } from '../../protocol/core/errors.ts';
import type { Strings } from '../../protocol/core/names.ts';
import type { Tunnel } from '../gateway/gateway.ts';
import type { StepRun } from '../job/job.ts';
import { stepVariables } from '../job/step-process.ts';

/** What leads an action to the cache and artifacts. Most actions need neither, so on a failure they go on without. */
export async function gatewayVariables(
  run: StepRun,
  tunnel: Tunnel | undefined,
): Promise<Strings | undefined> {
  const { gateway, inherited, log } = run.job;
  // Azure's client, which does the uploads, would take even loopback through a proxy.
  const env = { ...inherited, ...stepVariables(run) };
  const proxied = Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name));
  const direct = [env.NO_PROXY ?? env.no_proxy, '127.0.0.1'].filter(Boolean).join(',');
  try {
    return { ...(await gateway.variables(tunnel)), ...(proxied && { NO_PROXY: direct }) };
  } catch (error) {
    log.warn(`The cache and artifacts are out of this step's reach: ${messageOf(error)}`);
    return undefined;
  }
}

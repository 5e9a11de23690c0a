/** In one seed in four, every tenant has hooks, and all tenants use the same two hosts. */
import { addHook } from '../../../protocol/ci/hooks.ts';
import { HOSTS } from '../aws/destinations.ts';
import type { Scenario } from '../scenario/scenario.ts';
import type { Stage } from './stage.ts';

interface HookSpec {
  tenant: string;
  url: string;
  secret: string;
}

/** Chosen without a roll: the other seeds stay as they are without this workload. */
export function hooksOf({ events, tenants }: Scenario): HookSpec[] {
  if (Number.parseInt(events[0]?.sha.charAt(1) ?? '', 16) % 4 !== 0) return [];
  return tenants.flatMap(({ name: tenant }) =>
    [...HOSTS.keys()].map((host) => ({
      tenant,
      url: `https://${host}/${tenant}`,
      secret: `${tenant} signs for ${host}`,
    })),
  );
}

/** Before the first event, so that they hear of every run. */
export async function subscribe({ scenario, cell, tokens }: Stage): Promise<void> {
  await Promise.all(
    hooksOf(scenario).map(({ tenant, ...hook }) =>
      cell.gateway.call(tokens.member(tenant), addHook, {
        ...hook,
        events: ['workflow_run', 'workflow_job'],
      }),
    ),
  );
}

/** The cell's operator: sets it up through its API before any fault, and changes pools while it works. */
import { createToken, type Grant, putPool, putTenant } from '../../../protocol/admin/admin.ts';
import { putEnvironment } from '../../../protocol/ci/secrets.ts';
import type { Deployment } from '../aws/deploy.ts';
import type { Sender } from '../aws/gateway.ts';
import { MINUTE, SECOND } from '../core/timeline.ts';
import { REPOSITORIES, type Scenario } from '../scenario/scenario.ts';
import { GUARDED } from '../scenario/workflows.ts';
import type { Workload } from './stage.ts';

export interface Tokens {
  member(tenant: string): Sender;
  /** One for each cell that has the pool from the start. */
  runners(pool: string): Sender[];
}

export async function setUp(cell: Deployment, others: Deployment[], scenario: Scenario): Promise<Tokens> {
  const { gateway } = cell;
  const adminOf = ({ adminToken }: Deployment) => ({ name: 'operator', token: adminToken });
  const admin = adminOf(cell);
  const mint = async (grant: Grant, at = cell) =>
    (await at.gateway.call(adminOf(at), createToken, { grant })).reply.token;
  const [members, runners] = [new Map<string, string>(), new Map<string, Sender[]>()];
  const member = (tenant: string) => ({ name: `${tenant}-admin`, token: members.get(tenant) ?? '' });

  for (const tenant of scenario.tenants) {
    await gateway.call(admin, putTenant, tenant);
    members.set(tenant.name, await mint({ role: 'tenant-admin', tenant: tenant.name }));
    for (const repository of REPOSITORIES) {
      await gateway.call(member(tenant.name), putEnvironment, { repository, name: GUARDED, approval: true });
    }
  }
  for (const { name, labels, tenant, machines } of scenario.pools) {
    for (const at of tenant ? [cell] : [cell, ...others]) {
      await at.gateway.call(adminOf(at), putPool, { name, labels, tenant, reuse: !machines, ...machines });
      if (machines) continue;
      const token = await mint({ role: 'runner', pool: name }, at);
      const sender = { name: at === cell ? name : `${at.name}:${name}`, token, movedTo: at.gateway };
      runners.set(name, [...(runners.get(name) ?? []), sender]);
    }
  }
  return { member, runners: (pool) => runners.get(pool) ?? [] };
}

export const poolChanges: Workload = ({ world, scenario, cell, history }) => {
  const pending = new Set<string>();
  for (const { name, labels, tenant, narrows } of scenario.pools) {
    if (!narrows) continue;
    pending.add(name);
    world.spawn(`changing pool ${name}`, async () => {
      const until = world.timeline.now + MINUTE;
      while (history.jobsIn('queued').length < 4 && world.timeline.now < until)
        await world.timeline.sleep(SECOND);
      const admin = { name: 'operator', token: cell.adminToken };
      await cell.gateway.call(admin, putPool, { name, labels, tenant, reuse: true, ...narrows });
      pending.delete(name);
    });
  }
  return { unfinished: () => [...pending].map((name) => `pool ${name} has yet to be changed`) };
};

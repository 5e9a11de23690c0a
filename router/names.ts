/**
 * Keeps each tenant's name under the git domain pointed at its cell. Nothing waits for this: a name that has no record,
 * or an old one, leads to a git service that relays.
 */

import type { Change, ResourceRecordSet, Route53Client } from '@aws-sdk/client-route-53';
import { cellHostOf } from '../cells/platform/config/git-topology.ts';
import { timeouts } from '../cells/platform/runtime/aws-timeouts.ts';
import { batches } from '../cells/platform/runtime/batches.ts';
import { addressesOf } from './cells.ts';
import { readEntries } from './directory.ts';
import type { Router } from './router.ts';
import { NAME_TTL_SECONDS } from './topology.ts';

/** Well within what Route 53 takes in a request, where an upsert counts twice. */
const CHANGES_AT_ONCE = 50;

/** `homes` gives each tenant's cell. A record that leads anywhere but to a cell is somebody else's, and stays. */
export function changesFor(
  domain: string,
  homes: Map<string, string>,
  records: ResourceRecordSet[],
): Change[] {
  const wanted = new Map(
    [...homes].map(([tenant, cell]) => [`${tenant}.${domain}.`, cellHostOf(domain, cell)]),
  );
  const changes: Change[] = [];
  for (const record of records) {
    const { Name = '', Type, ResourceRecords: [{ Value: target = '' } = {}] = [] } = record;
    const isTenants =
      /^[a-z0-9-]+$/.test(Name.slice(0, -`.${domain}.`.length)) && Name.endsWith(`.${domain}.`);
    const isOurs = isTenants && Type === 'CNAME' && target.endsWith(cellHostOf(domain, ''));
    if (isOurs && !wanted.has(Name)) changes.push({ Action: 'DELETE', ResourceRecordSet: record });
    if (!isOurs || wanted.get(Name) === target) wanted.delete(Name);
  }
  for (const [Name, Value] of wanted) {
    const ResourceRecordSet = {
      Name,
      Type: 'CNAME' as const,
      TTL: NAME_TTL_SECONDS,
      ResourceRecords: [{ Value }],
    };
    changes.push({ Action: 'UPSERT', ResourceRecordSet });
  }
  return changes;
}

/** Each minute. A failure holds up none of that minute's other work, and the next one tries again. */
export async function pointNames(router: Router): Promise<void> {
  const { gitZone } = router.config;
  if (!gitZone) return;
  const { Route53Client, ChangeResourceRecordSetsCommand } = await import('@aws-sdk/client-route-53');
  const client = new Route53Client({
    requestHandler: timeouts(8000),
  });
  try {
    const { domain, hostedZoneId: HostedZoneId } = gitZone;
    const records = await listRecords(client, HostedZoneId, domain);
    for (const Changes of batches(changesFor(domain, await homesOf(router), records), CHANGES_AT_ONCE)) {
      await client.send(new ChangeResourceRecordSetsCommand({ HostedZoneId, ChangeBatch: { Changes } }));
    }
  } catch (error) {
    router.log.error("tenants' names not written", { error });
    router.metrics?.addMetric('GitNameFailures', 'Count', 1);
  } finally {
    client.destroy();
  }
}

async function homesOf(router: Router): Promise<Map<string, string>> {
  const [cells, entries] = await Promise.all([addressesOf(router), readEntries(router)]);
  const hosts = new Set(cells.filter(({ hostsGit }) => hostsGit).map(({ name }) => name));
  return new Map(entries.filter(({ cell }) => hosts.has(cell)).map(({ tenant, cell }) => [tenant, cell]));
}

/** Route 53 lists names by their labels from the right, so those under the domain follow it in one stretch. */
async function listRecords(
  client: Route53Client,
  HostedZoneId: string,
  domain: string,
): Promise<ResourceRecordSet[]> {
  const { ListResourceRecordSetsCommand } = await import('@aws-sdk/client-route-53');
  const records: ResourceRecordSet[] = [];
  let command = new ListResourceRecordSetsCommand({ HostedZoneId, StartRecordName: domain });
  for (;;) {
    const page = await client.send(command);
    records.push(...(page.ResourceRecordSets ?? []));
    if (!`.${page.NextRecordName}`.endsWith(`.${domain}.`)) return records;
    command = new ListResourceRecordSetsCommand({
      HostedZoneId,
      StartRecordName: page.NextRecordName,
      StartRecordType: page.NextRecordType,
      StartRecordIdentifier: page.NextRecordIdentifier,
    });
  }
}

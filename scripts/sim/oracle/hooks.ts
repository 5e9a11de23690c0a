/** Every change reaches each of its tenant's hooks, signed, under one id, and with at most four requests in flight. */
import { createHmac } from 'node:crypto';
import { hooksOf } from '../workload/subscribing.ts';
import type { SeenRun } from '../world/history.ts';
import type { Invariant } from './invariant.ts';

const IN_FLIGHT = 4;

interface Subject {
  node_id: string;
  conclusion: string | null;
}

export const hooks: Invariant = ({ world, scenario, history }, fail) => {
  const specs = hooksOf(scenario);
  const taken = new Set<string>();
  /** By URL and change. */
  const contents = new Map<string, string>();
  /** When each request in flight ends, by cell and URL. A tenant has one URL on each host. */
  const endings = new Map<string, number[]>();

  world.listen((fact) => {
    if (fact.kind !== 'posted') return;
    const { url, headers, body } = fact.hookRequest;
    const { now } = world.timeline;
    const open = [...(endings.get(fact.cell + url) ?? []).filter((at) => at > now), now + fact.ms];
    endings.set(fact.cell + url, open);
    if (open.length > IN_FLIGHT) fail(`${url} has ${open.length} requests in flight`);

    const payload: { action: string } & Record<string, Subject> = JSON.parse(body);
    const { node_id: id = '', conclusion } = payload[headers['X-GitHub-Event'] ?? ''] ?? {};
    const change = [url, id, conclusion ?? payload.action].join(' ');
    const { tenant, secret = '' } = specs.find((spec) => spec.url === url) ?? {};
    if (history.runs.get(id.split('-')[0] ?? '')?.event.tenant !== tenant)
      fail(`${change} is another tenant's`);
    if (
      headers['X-Hub-Signature-256'] !== `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`
    )
      fail(`${change} has a wrong signature`);
    const content = headers['X-GitHub-Delivery'] + body;
    if ((contents.get(change) ?? content) !== content) fail(`${change} came with two ids or two bodies`);
    contents.set(change, content);
    if (fact.taken) taken.add(change);
  });

  return {
    pending: () =>
      specs.flatMap(({ tenant, url }) =>
        [...history.runs.values()]
          .filter(({ event }) => event.tenant === tenant)
          .flatMap(changesOf)
          .filter((change) => !taken.has(`${url} ${change}`))
          .map((change) => `${url} has not had ${change}`),
      ),
  };
};

/** An end is named by its conclusion. */
function changesOf({ id, conclusion, jobs }: SeenRun): string[] {
  const named = (subject: string, actions: (string | undefined)[]) =>
    actions.flatMap((action) => (action ? `${subject} ${action}` : []));
  return [
    ...named(id, ['requested', jobs.size > 0 ? 'in_progress' : undefined, conclusion]),
    ...[...jobs.values()].flatMap(({ id, status }) =>
      named(id, [...(status.attempts > 0 ? ['queued', 'in_progress'] : []), status.conclusion]),
    ),
  ];
}

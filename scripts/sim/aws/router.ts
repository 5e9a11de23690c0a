/** Builds the router from `router/topology.ts`, on simulated services of its own. */
// Functions load these on first use. Loading takes real time, for which virtual time does not wait.
import '../../../cells/lifecycle/moves/pack.ts';
import '../../../cells/lifecycle/moves/relay.ts';
import '../../../cells/lifecycle/moves/unpack.ts';
import '../../../cells/lifecycle/removal.ts';
import { sha256 } from '../../../cells/platform/runtime/ids.ts';
import type { Host } from '../../../functions/adapters/connect.ts';
import { connectRouter } from '../../../functions/adapters/connect-router.ts';
import { create as createApi } from '../../../functions/router-api.ts';
import { create as createMover } from '../../../functions/router-mover.ts';
import type { RouterConfigInput } from '../../../router/config.ts';
import { MOVES_QUEUE, ROUTER_FUNCTIONS } from '../../../router/topology.ts';
import { SECOND } from '../core/timeline.ts';
import type { World } from '../world/world.ts';
import { ENDPOINT, invocation } from './clients.ts';
import { type Deployment, everyMinute, servicesFor } from './deploy.ts';
import { consume } from './event-source.ts';
import { Gateway } from './gateway.ts';
import { Lambda } from './lambda.ts';
import { Injected } from './network.ts';

interface RouterDeployment {
  gateway: Gateway;
  adminToken: string;
}

export function deployRouter(world: World, cells: Deployment[]): RouterDeployment {
  const aws = servicesFor(world, 'router', false);
  const queue = aws.sqs.create(MOVES_QUEUE.name);
  const adminToken = world.dice.hex(40);
  const config: RouterConfigInput = {
    table: 'waggle-router',
    queueUrl: `${ENDPOINT}/${MOVES_QUEUE.name}`,
    // Only GitHub's deliveries use these, and the simulator has none.
    ...{ relayQueueUrl: `${ENDPOINT}/unused`, bucket: 'unused', key: { file: 'unused' } },
    adminToken: { sha256: sha256(adminToken).toString('hex') },
    cells: cells.map(({ name, gateway, adminToken: value }) => ({
      name,
      url: gateway.url,
      adminToken: { value },
    })),
  };
  const connect = (host: Host) => connectRouter(config, { ...host, fetch: fetchFrom(world, cells) });
  const account = { world, aws, prefix: '' };

  const lambda = new Lambda(account, 'router-mover', (host) => createMover(connect(host)));
  for (const trigger of ROUTER_FUNCTIONS['router-mover'].triggers) {
    if (trigger.kind === 'every-minute') everyMinute(world, queue, trigger.message);
    if (trigger.kind !== 'queue') continue;
    const poll = { most: trigger.batchSize, visibilityMs: MOVES_QUEUE.visibilitySeconds * SECOND };
    const doubles = () => world.faults.strikes('duplicate-message', 'router-mover');
    world.spawn('router-mover', () => consume(world, { queue, poll, lambda, doubles }));
  }
  const api = new Lambda(account, 'router-api', (host) => createApi(connect(host)));
  return { adminToken, gateway: new Gateway(world, 'router', [{ prefix: '/', lambda: api }]) };
}

/** The router's way to the cells' APIs and to the URLs that they sign. It may crash while a request is out. */
function fetchFrom(world: World, cells: Deployment[]): typeof fetch {
  return async (input, { method = 'GET', headers, body } = {}) => {
    const by = invocation.getStore()?.by;
    const url = new URL(String(input));
    const cell = cells.find(({ name }) => url.hostname.startsWith(`${name}.`));
    if (!by || !cell) throw new Error(`the router cannot reach ${url}`);

    const toApi = async () => {
      const token = new Headers(headers).get('authorization')?.split(' ')[1] ?? '';
      const result = await cell.gateway.exchange({ name: by.name, token }, method, url, body?.toString());
      return (
        result &&
        new Response(result.body, {
          status: result.statusCode,
          headers: { 'content-type': 'application/json' },
        })
      );
    };
    const toS3 = async () => {
      await world.timeline.sleep(world.dice.between(2, 30));
      const response = cell.s3.signed(url, body instanceof ArrayBuffer ? Buffer.from(body) : undefined);
      return world.faults.strikes('lost-reply', by.name) ? undefined : response;
    };
    const answer = url.origin === cell.gateway.url ? toApi() : toS3();
    if (world.faults.strikes('crash', by.name)) by.crash();
    const response = await answer;
    await new Promise<void>((resolve) => by.resume(resolve));
    if (!response) throw new Injected('TimeoutError');
    return response;
  };
}

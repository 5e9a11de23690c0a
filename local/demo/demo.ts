/** Three tenants that share one cell's runners, one of them flooding it. All of it goes through the API. */
import { randomBytes, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { createToken } from '../../protocol/admin/admin.ts';
import { placeTenant } from '../../protocol/admin/router.ts';
import { submitEvent } from '../../protocol/ci/events.ts';
import { addHook } from '../../protocol/ci/hooks.ts';
import { listRuns } from '../../protocol/ci/runs.ts';
import { putEnvironment, secretRoutes, variableRoutes } from '../../protocol/ci/secrets.ts';
import { Client } from '../../protocol/client/client.ts';
import { closeServer, listenOnLoopback } from '../core/loopback.ts';
import { FLOOD, LEDGER, LONG_LOG, shop } from './workflows.ts';

interface Demo {
  /** A tenant admin's, by tenant. */
  tokens: Record<'shop' | 'payments' | 'batch', string>;
  stop(): Promise<void>;
}

/** The emulators keep what they are given, so the pushes do not go on for ever. */
const PUSHES_FOR_MS = 30 * 60_000;

interface Push {
  repository: string;
  branch: string;
  message: string;
  workflow: string;
}

const WEB = 'shop/web';
const RELEASE: Push = {
  repository: WEB,
  branch: 'main',
  message: 'Release the new checkout',
  workflow: shop({ deploys: true }),
};
const NIGHTLY: Push = {
  repository: 'shop/catalog',
  branch: 'main',
  message: 'Import the whole catalog',
  workflow: LONG_LOG,
};
const SHOP: Push[] = [
  { repository: WEB, branch: 'coupons', message: 'Let coupons stack', workflow: shop({ broken: true }) },
  { repository: WEB, branch: 'main', message: 'Load product images lazily', workflow: shop() },
  { repository: WEB, branch: 'search', message: 'Rank search results by stock', workflow: shop() },
];
const PAYMENTS: Push[] = [
  {
    repository: 'payments/ledger',
    branch: 'main',
    message: 'Round to the currency’s own unit',
    workflow: LEDGER,
  },
];
const BATCH: Push[] = [
  { repository: 'batch/warehouse', branch: 'main', message: 'Backfill every partition', workflow: FLOOD },
];

function push(client: Client, { repository, branch, message, workflow }: Push): Promise<unknown> {
  const file = '.github/workflows/ci.yml';
  return client.call(submitEvent, {
    ...{ id: randomUUID(), repository, event: 'push', actor: 'demo' },
    ...{ ref: `refs/heads/${branch}`, sha: randomBytes(20).toString('hex') },
    payload: { head_commit: { message }, repository: { default_branch: 'main' } },
    files: { [file]: workflow },
    workflows: [file],
  });
}

/** It holds back while `most` of the tenant's runs are under way, so that a slow machine builds no backlog. */
async function keepPushing(
  client: Client,
  pushes: Push[],
  pace: { everyMs: number; most: number },
  signal: AbortSignal,
): Promise<void> {
  for (let turn = 0; ; ) {
    const { runs } = await client.call(listRuns, { state: 'running' }, { signal });
    const next = pushes[turn % pushes.length];
    if (next && runs.length < pace.most) {
      await push(client, next);
      turn++;
    }
    await sleep(pace.everyMs, undefined, { signal });
  }
}

/** `router` must have a cell "a" whose webhooks may reach loopback. */
export async function startDemo(
  router: { url: string; token: string },
  onError: (error: unknown) => void,
): Promise<Demo> {
  await using cleanup = new AsyncDisposableStack();
  const admin = new Client(router);
  const join = async (tenant: string, weight: number): Promise<string> => {
    await admin.call(placeTenant, { tenant, weight, cell: 'a' });
    return (await admin.call(createToken, { grant: { role: 'tenant-admin', tenant } })).token;
  };
  const tokens = {
    shop: await join('shop', 2),
    payments: await join('payments', 1),
    batch: await join('batch', 1),
  };
  const as = (token: string): Client => new Client({ url: router.url, token });

  const receiver = createServer((request, response) => request.resume().on('end', () => response.end('ok')));
  const receiverUrl = await listenOnLoopback(receiver);
  cleanup.defer(() => closeServer(receiver));
  const client = as(tokens.shop);
  await Promise.all([
    client.call(addHook, { url: `${receiverUrl}/chat`, events: ['workflow_run'] }),
    client.call(putEnvironment, { repository: WEB, name: 'production', approval: true }),
    client.call(secretRoutes.put, { name: 'DEPLOY_KEY', value: randomUUID() }),
    client.call(variableRoutes.put, { name: 'REGION', value: 'eu-west-1' }),
  ]);
  await Promise.all([push(client, NIGHTLY), push(client, RELEASE)]);

  const stopping = new AbortController();
  const signal = AbortSignal.any([stopping.signal, AbortSignal.timeout(PUSHES_FOR_MS)]);
  const loops = [
    keepPushing(client, SHOP, { everyMs: 15_000, most: 4 }, signal),
    keepPushing(as(tokens.payments), PAYMENTS, { everyMs: 25_000, most: 2 }, signal),
    keepPushing(as(tokens.batch), BATCH, { everyMs: 5000, most: 3 }, signal),
  ].map((loop) => loop.catch((error: unknown) => signal.aborted || onError(error)));
  cleanup.defer(async () => {
    stopping.abort();
    await Promise.all(loops);
  });

  const running = cleanup.move();
  return { tokens, stop: () => running.disposeAsync() };
}

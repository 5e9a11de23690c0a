/** Real local cells behind a real router, and the few calls that most of its tests start with. */
import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { patiently } from '../../cli/core/patiently.ts';
import { startDeployment } from '../../local/deployment.ts';
import { createToken, putPool } from '../../protocol/admin/admin.ts';
import { getPlacement, moveTenant, placeTenant } from '../../protocol/admin/router.ts';
import { Client } from '../../protocol/client/client.ts';
import { runAgent } from '../../runner/agent.ts';
import { inquiries, workflow } from '../cells/fixtures.ts';
import { enforceAwsLimits } from '../support/aws-limits.ts';
import { poolOf, tenantOf, until } from '../support/stack.ts';

/** Leases outlast any test, since those that play the runner send no heartbeats. */
const SETTINGS = {
  cacheMs: 100,
  settleMs: 500,
  removalQuietMs: 500,
  leaseMs: 120_000,
  search: { enabled: false },
};

export type TestDeployment = Awaited<ReturnType<typeof startTestDeployment>>;

/** `stop` throws if a function made a request that AWS would have refused. */
export async function startTestDeployment({
  cells = { a: {}, b: {} },
  router = {},
  instrument = (_clients) => {},
} = {}) {
  const violations: string[] = [];
  const watched = {
    instrument(clients, name) {
      enforceAwsLimits(clients, name, (message) => violations.push(message));
      instrument(clients);
    },
    onLog: (record) => process.env.WAGGLE_DEBUG && console.error(record),
  };
  const deployment = await startDeployment({
    endpoint: process.env.WAGGLE_AWS_ENDPOINT,
    cells: Object.fromEntries(
      Object.entries(cells).map(([name, own]) => [name, { settings: SETTINGS, ...watched, ...own }]),
    ),
    router: { ...watched, settings: { cacheMs: 100 }, ...router },
  });
  const { url, adminToken } = deployment.router;
  const adminOf = (cell?: string) => new Client({ url, token: adminToken, cell });
  const admin = adminOf();
  const placement = (tenant: string) => admin.call(getPlacement, { tenant });
  const stopping = new AbortController();
  const agents: Promise<void>[] = [];

  async function stop() {
    stopping.abort();
    await Promise.all(agents);
    await deployment.stop();
    if (violations.length > 0) throw new Error([...new Set(violations)].join('\n'));
  }

  return {
    url,
    router: deployment.router,
    cell: (name: string) => deployment.cells.get(name),
    admin,
    adminOf,
    placement,
    stop,
    [Symbol.asyncDispose]: stop,

    async addTenant(name: string, settings = {}) {
      await admin.call(placeTenant, { tenant: name, cap: 10, ...settings });
      const { token, id } = await admin.call(createToken, { grant: { role: 'tenant-admin', tenant: name } });
      const tenant = tenantOf(url, name, token);
      return { ...tenant, ...inquiries(tenant), tokenId: id };
    },

    /** Its runner knows the router's address alone. */
    async addPool(name: string, { cell, tenant, labels = ['ubuntu-*'] }) {
      await adminOf(cell).call(putPool, { name, labels, tenant, reuse: true });
      const { token } = await adminOf(cell).call(createToken, { grant: { role: 'runner', pool: name } });
      return poolOf(url, name, token);
    },

    /** A tenant in cell a. Each cell has a pool for the label that is the tenant's name. */
    async team(name: string, settings = {}) {
      const tenant = await this.addTenant(name, { cell: 'a', ...settings });
      const [a, b] = await Promise.all(
        ['a', 'b'].map((cell) => this.addPool(`${name}-ci`, { cell, labels: [name] })),
      );
      const flow = (jobs, rest?) =>
        workflow(
          Object.fromEntries(Object.entries(jobs).map(([key, job]) => [key, { 'runs-on': name, ...job }])),
          rest,
        );
      return { ...tenant, a, b, flow };
    },

    /** The real agent, with `execute` in place of the steps. */
    addRunners({ token }, count: number, execute) {
      for (let n = 0; n < count; n++) {
        const host = { url, name: `runner-${agents.length}`, workDir: '', stateDir: '', env: {} };
        agents.push(runAgent({ ...host, token, signal: stopping.signal, execute }));
      }
    },

    /** Returns once the tenant's new runs start in the other cell. */
    async switchTo(tenant: string, to: string) {
      await admin.call(moveTenant, { tenant, to });
      await until(
        () => placement(tenant),
        ({ cell }) => cell === to,
      );
    },

    moveEnded: (tenant: string) =>
      until(
        () => placement(tenant),
        ({ move }) => !move,
      ),
  };
}

/** As the command line does, it repeats what a cell asks it to repeat. */
export function insist<T>(call: () => Promise<T>) {
  return patiently(call, 'through a restart');
}

/** Read past the cell's own index and API. Rate counters are left out: on AWS they expire within a minute. */
export async function belongings({ clients, config }, tenant: string) {
  const { Items } = await clients.dynamodb.send(new ScanCommand({ TableName: config.table }));
  const items = Items.filter(({ pk }) => pk.S.split('#')[1] === tenant && !pk.S.startsWith('rate#')).map(
    ({ pk, sk }) => `${pk.S} ${sk.S}`,
  );
  const lists = Object.entries({ ...config.buckets, ...(config.git && { git: config.git.bucket }) }).map(
    async ([name, Bucket]) => {
      const { Contents = [] } = await clients.s3.send(
        new ListObjectsV2Command({ Bucket, Prefix: `tenants/${tenant}/` }),
      );
      return Contents.map(({ Key }) => `${name} ${Key}`);
    },
  );
  return [...items, ...(await Promise.all(lists)).flat()];
}

/** The pool commands, a machine of one's own behind a proxy, and forks under `waggle run`. */
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { createSnapshot } from '../../protocol/ci/events.ts';
import { workflow } from '../cells/fixtures.ts';
import { CI, sandbox } from '../cli/sandbox.ts';
import { startTestDeployment } from '../router/fixtures.ts';
import { repository } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack, type TestStack } from '../support/stack.ts';
import { PaperProvider } from './paper.ts';

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack({
    providers: () => ({ ec2: new PaperProvider(), fargate: new PaperProvider() }),
  });
});
afterAll(() => stack.stop());

function admin() {
  const box = sandbox();
  const waggle = (args: string) =>
    box.waggle(args.split(' '), { env: { WAGGLE_URL: stack.url, WAGGLE_ADMIN_TOKEN: stack.adminToken } });
  const say = async (args: string) => {
    const { code, stdout, stderr } = await waggle(args);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  return { box, waggle, say };
}

test('a pool is added, changed, listed, drained and removed', async () => {
  const { waggle, say } = admin();
  const providers = '--provider ec2:m7g.large,m6g.large --provider fargate:2x8:arm64';
  expect(await say(`pool add big --label big ${providers} --max 9 --cpus 1.5`)).toContain(
    '0 to 9 machines, from ec2:m7g.large,m6g.large:spot, then fargate:2x8:on-demand:arm64',
  );
  expect(JSON.parse(await say('pool set big --min 2 --json'))).toMatchObject({
    ...{ labels: ['big'], min: 2, max: 9, reuse: false, containers: { cpus: 1.5 } },
    providers: { length: 2 },
  });
  await say('pool drain big');
  expect(await say('pool list')).toMatch(/^big +\(all\) +big +ec2:.* +2 +9 +\d +0 +0 +0 +draining$/m);

  const mistakes = {
    'pool set big': 'name a setting',
    'pool set big --max 1': 'above the maximum of 1',
    'pool set big --provider ec2': 'write it like',
    'pool set big --provider ec2:large': 'an instance type is written like',
    'pool set big --disk-mbps 5': 'needs --disk',
    'pool rm none': 'there is no pool "none"',
    'token create --pool big': 'waggle pool join big',
  };
  for (const [args, words] of Object.entries(mistakes)) {
    const { code, stderr } = await waggle(args);
    expect([code === 0, stderr]).toEqual([false, expect.stringContaining(words)]);
  }
  await say('pool rm big');
  expect(await say('pool list')).not.toContain('big');
});

test("at a router, every cell's pools are listed", async () => {
  const deployment = await startTestDeployment();
  onTestFinished(deployment.stop);
  for (const cell of ['a', 'b']) await deployment.addPool(`in-${cell}`, { cell });
  const env = { WAGGLE_URL: deployment.router.url, WAGGLE_ADMIN_TOKEN: deployment.router.adminToken };
  const { stdout } = await sandbox().waggle(['pool', 'list'], { env });
  expect(stdout).toMatch(/^CELL +POOL .*\na +in-a .*\nb +in-b /);
});

test("one tenant's pool is not replaced or changed in passing", async () => {
  const deployment = await startTestDeployment();
  onTestFinished(deployment.stop);
  const env = { WAGGLE_URL: deployment.router.url, WAGGLE_ADMIN_TOKEN: deployment.router.adminToken };
  const box = sandbox();
  const said = async (args: string) => {
    const { code, stdout, stderr } = await box.waggle(args.split(' '), { env });
    return `${code} ${stdout}${stderr}`;
  };
  await Promise.all([said('tenant add acme --cell a'), said('tenant add bolt --cell b')]);
  for (const tenant of ['acme', 'bolt', 'acme'])
    expect(await said(`pool add own --label x --tenant ${tenant}`)).toMatch(/^0 /);

  const [shared, ...changes] = await Promise.all(
    ['add own --label x', 'set own --max 1', 'drain own', 'rm own'].map((args) => said(`pool ${args}`)),
  );
  expect(shared).toMatch(/^2 .*already, for acme in cell a.*--replace/);
  for (const change of changes) expect(change).toMatch(/^2 .*acme in cell a, for bolt in cell b.*--cell/);
  expect(await said('pool add own --label y --cell b --replace')).toMatch(/^0 /);
  expect(await said('pool list')).toMatch(/\na +own +acme +x .*\nb +own +\(all\) +y /);
});

async function listen(server: Server, host: string) {
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

/**
 * A runner reaches 127.0.0.1 directly. So this stands at another loopback address for the cell and its emulator,
 * under a path for each, and notes which requests came out of the proxy's tunnels.
 */
async function behindProxy() {
  const places = [stack.url, new URL(stack.config.queueUrlPrefix).origin];
  const tunnels = new Set<number>();
  const requests: { what: string; proxied: boolean }[] = [];
  const front = createServer(async (request, reply) => {
    const [, place, path] = /^\/(\d)(.*)/.exec(request.url) ?? ['', '0', request.url];
    const what = place === '0' ? 'API' : request.headers['x-amz-target'] ? 'queue' : 'S3';
    requests.push({ what, proxied: tunnels.has(request.socket.remotePort) });
    const { host, connection, ...headers } = request.headers;
    const body = request.method === 'GET' ? undefined : await buffer(request);
    const answer = await fetch(places[place] + path, { method: request.method, headers, body });
    reply.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') ?? 'text/plain' });
    reply.end(what === 'API' ? JSON.stringify(await answer.json(), viaFront) : await answer.bytes());
  });
  const port = await listen(front, '127.0.0.2');
  const url = `http://127.0.0.2:${port}`;
  // Only whole URLs change. The body of an offer poll names its queue's URL too, and is signed.
  const viaFront = (_, value) =>
    typeof value === 'string' && value.startsWith(places[1]) ? value.replace(places[1], `${url}/1`) : value;

  const proxy = createServer().on('connect', (_, client) => {
    const server = connect(port, '127.0.0.2', () => {
      tunnels.add(server.localPort);
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(server).pipe(client);
    });
    for (const socket of [client, server]) socket.on('error', () => {});
  });
  const address = `http://127.0.0.1:${await listen(proxy, '127.0.0.1')}`;
  return { url, requests, env: { HTTP_PROXY: address, HTTPS_PROXY: address } };
}

test("a machine of one's own takes one job through a proxy, and its token is then worthless", async () => {
  const { box, say } = admin();
  await say('pool add brought --label brought');
  const [, url, token] = /^waggle runner --url (\S+) --token (\S+)$/.exec(await say('pool join brought'));
  expect(url).toBe(stack.url);

  const tenant = await stack.addTenant();
  const { sha, shallow, pack } = repository(scratch(), { file: 'from-the-snapshot' }).snapshot({
    shallow: true,
  });
  const { id, uploadUrls } = await tenant.client.call(createSnapshot, { partBytes: [pack.length] });
  await fetch(uploadUrls[0], { method: 'PUT', body: pack });
  const steps = [{ uses: 'actions/checkout@v5' }, { run: 'cat file' }];
  const run = await tenant.start(workflow({ a: { 'runs-on': 'brought', steps } }), {
    sha,
    snapshot: { id, parts: 1, shallow, refs: {} },
  });

  const proxy = await behindProxy();
  const join = () => box.waggle(['runner', '--url', proxy.url, '--token', token], { env: proxy.env });
  expect(await join()).toMatchObject({ code: 0, stderr: '' });
  const { jobs } = await tenant.waitForRun(run);
  expect(await tenant.log(jobs[0].id)).toContain('from-the-snapshot');
  expect(new Set(proxy.requests.map(({ what }) => what))).toEqual(new Set(['API', 'queue', 'S3']));
  expect(proxy.requests.filter(({ proxied }) => !proxied)).toEqual([]);
  expect((await join()).stderr).toContain('has been spent');
});

test("waggle run still runs the jobs of a fork's event", async () => {
  const payload = { pull_request: { head: { repo: { full_name: 'stranger/app' } } } };
  const box = sandbox({
    [CI]: workflow({ a: {}, b: { needs: 'a' } }, { on: 'pull_request' }),
    'fork.json': JSON.stringify(payload),
  });
  const args = 'run --event pull_request --payload fork.json --runners 1 --json';
  const { code, stdout, stderr } = await box.waggle(args.split(' '));
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).runs[0].jobs).toMatchObject([
    { conclusion: 'success' },
    { conclusion: 'success' },
  ]);
});

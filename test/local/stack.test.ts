import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { GetQueueAttributesCommand, ReceiveMessageCommand, SendMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { deadLetterQueueName, QUEUES, queueName } from '../../cells/platform/config/topology.ts';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import { type Clients, externalBackend } from '../../local/emulators/clients.ts';
import { startEmulators } from '../../local/emulators/start.ts';
import { type Stack, startStack } from '../../local/stack.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack, until } from '../support/stack.ts';

const WORKFLOW = 'on: push\njobs: { a: { if: false, runs-on: ubuntu-latest, steps: [run: echo] } }';

afterEach(() => vi.unstubAllEnvs());

/** `fetch` would not send these headers. */
async function statusOf(url: string, headers: Record<string, string> = {}) {
  const [response] = await once(request(url, { headers, agent: false }).end(), 'response');
  return response.resume().statusCode;
}

async function portOf(client: Clients[keyof Clients]) {
  return Number((await client.config.endpoint?.())?.port);
}

describe('who can reach a local cell', () => {
  let stack: Stack;
  let port: number;
  beforeAll(async () => {
    stack = await startStack({ functions: ['api'] });
    port = await portOf(stack.clients.s3);
  });
  afterAll(() => stack.stop());

  test.runIf(process.platform === 'linux')('every listener is on loopback', () => {
    const rows = ['tcp', 'tcp6'].flatMap((table) => readFileSync(`/proc/net/${table}`, 'utf8').split('\n'));
    const listeners = rows
      .map((row) => row.trim().split(/\s+/))
      .flatMap(([, local, , state]) => (state === '0A' ? [local] : []));
    for (const each of [port, Number(new URL(stack.url).port)]) {
      const suffix = `:${each.toString(16).toUpperCase().padStart(4, '0')}`;
      expect(listeners.filter((address) => address?.endsWith(suffix))).toEqual([`0100007F${suffix}`]);
    }
  });

  test("the API refuses another site's page, even under a name that points here", async () => {
    const health = `${stack.url}/health`;
    expect(await statusOf(health, { origin: stack.url })).toBe(200);
    expect(await statusOf(health, { host: 'ci.localhost:1' })).toBe(200);
    expect(await statusOf(health, { origin: 'https://example.com' })).toBe(403);
    expect(await statusOf(health, { host: 'localhost.example.com' })).toBe(403);
  });

  test("a malformed or oversized request is the sender's fault", async () => {
    const headers = { authorization: `Bearer ${stack.adminToken}`, 'content-type': 'application/json' };
    const put = async (path: string, body: BodyInit) =>
      (await fetch(stack.url + path, { method: 'PUT', headers, body })).status;
    expect(await put('/v1/tenants/a', '{')).toBe(400);
    expect(await put('/v1/tenants/a', new Uint8Array([0xff, 0xfe]))).toBe(400);
    expect(await put('/v1/tenants/a', ' '.repeat(7_000_000))).toBe(413);
    expect([400, 404]).toContain(await put('/v1/tenants/%zz', '{}'));
  });

  test('a function that is not hosted is unavailable', async () => {
    expect(await statusOf(`${stack.url}/v1/runner/poll`)).toBe(503);
  });
});

test("the user's AWS settings are not used", async () => {
  let calls = 0;
  const decoy = createServer((_, response) => response.writeHead(500).end(String(++calls)));
  const url = await listenOnLoopback(decoy);
  onTestFinished(() => closeServer(decoy));
  const settings = {
    AWS_ENDPOINT_URL: url,
    AWS_EC2_METADATA_SERVICE_ENDPOINT: url,
    AWS_CONTAINER_CREDENTIALS_FULL_URI: url,
    AWS_PROFILE: 'absent',
    AWS_DEFAULTS_MODE: 'auto',
    AWS_USE_FIPS_ENDPOINT: 'true',
    AWS_MAX_ATTEMPTS: 'many',
    AWS_ACCOUNT_ID_ENDPOINT_MODE: 'required',
    AWS_RESPONSE_CHECKSUM_VALIDATION: 'nonsense',
  };
  for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value);

  await using stack = await startTestStack();
  expect((await (await stack.addTenant()).run(WORKFLOW)).state).toBe('completed');
  expect(calls).toBe(0);
});

test('a named endpoint is used in place of the emulators, and shared by several cells', async () => {
  const { credentials } = externalBackend('http://127.0.0.1');
  const emulators = startEmulators({ folder: scratch(), credentials });
  onTestFinished(emulators.stop);
  const { url: endpoint } = await emulators.backend;

  await using first = await startTestStack({ endpoint });
  await using second = await startTestStack({ endpoint });
  for (const stack of [first, second]) {
    expect(stack.config.queueUrlPrefix).toContain(endpoint);
    expect(await (await stack.addTenant({ name: 'same' })).run(WORKFLOW)).toMatchObject({ number: 1 });
  }
});

test('a message whose function keeps crashing ends in the dead-letter queue', async () => {
  const receives: string[] = [];
  await using stack = await startTestStack({
    functions: ['orchestrator'],
    retrySeconds: 0,
    async aroundInvoke(_invoke, _name, event) {
      if ('Records' in event)
        receives.push(...event.Records.map(({ attributes }) => attributes.ApproximateReceiveCount));
      throw new Error('crash');
    },
  });
  const { queueUrlPrefix, name } = stack.config;
  await stack.clients.sqs.send(
    new SendMessageCommand({ QueueUrl: queueUrlPrefix + queueName(name, 'runs'), MessageBody: 'doomed' }),
  );
  const QueueUrl = queueUrlPrefix + deadLetterQueueName(name, 'runs');

  expect(
    await until(async () => (await stack.clients.sqs.send(new ReceiveMessageCommand({ QueueUrl }))).Messages),
  ).toMatchObject([{ Body: 'doomed' }]);
  expect(receives).toEqual(Array.from({ length: QUEUES.runs.maxReceives }, (_, n) => String(n + 1)));
  expect(stack.logs).toContainEqual(
    expect.objectContaining({ service: 'host', error: expect.objectContaining({ message: 'crash' }) }),
  );
});

test("a queue's depth counts a message again once its visibility time-out is over", async () => {
  await using stack = await startTestStack({ functions: [] });
  const { sqs } = stack.clients;
  const QueueUrl = stack.config.queueUrlPrefix + deadLetterQueueName(stack.config.name, 'runs');
  await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'looked at' }));
  expect(
    (await sqs.send(new ReceiveMessageCommand({ QueueUrl, VisibilityTimeout: 0 }))).Messages,
  ).toHaveLength(1);

  const depth = new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['ApproximateNumberOfMessages'] });
  await until(
    () => sqs.send(depth),
    ({ Attributes }) => Attributes?.ApproximateNumberOfMessages === '1',
  );
});

test('a message that was in flight is there at once after a restart', async () => {
  const options = { dataDir: scratch(), functions: [] };
  const receive = async ({ clients, config }: Stack) =>
    (
      await clients.sqs.send(
        new ReceiveMessageCommand({ QueueUrl: config.queueUrlPrefix + queueName(config.name, 'runs') }),
      )
    ).Messages;

  const before = await startStack(options);
  const QueueUrl = before.config.queueUrlPrefix + queueName(before.config.name, 'runs');
  await before.clients.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'kept' }));
  expect(await receive(before)).toHaveLength(1);
  await expect(startStack(options)).rejects.toThrow('another cell is running');
  await before.stop();

  const after = await startStack(options);
  onTestFinished(after.stop);
  expect(after.adminToken).toBe(before.adminToken);
  expect(await receive(after)).toMatchObject([{ Body: 'kept' }]);
});

test('a test fails when a function makes a request that AWS would refuse', async () => {
  let own: Clients | undefined;
  const stack = await startTestStack({ functions: ['api'], instrument: (clients) => (own = clients) });
  const QueueUrl = stack.config.queueUrlPrefix + queueName(stack.config.name, 'runs');
  await expect(
    own?.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'a', DelaySeconds: 901 })),
  ).rejects.toThrow('901');
  await expect(stack.stop()).rejects.toThrow('api: AWS would refuse SendMessageCommand');
});

/** EC2, ECS and the objects that a machine fetches, on loopback, for the real SDK. */
import { createServer, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { connectProviders } from '../../../cells/ci/fleet/providers/connect.ts';
import { type Book, bookInMemory } from '../../../cells/ci/fleet/providers/pace.ts';
import type { CellConfig } from '../../../cells/platform/config/config.ts';
import { closeServer, listenOnLoopback } from '../../../local/core/loopback.ts';
import { Ec2, xml } from './ec2.ts';
import { Ecs, ecsArn } from './ecs.ts';
import { REGION, Refusal, Region } from './region.ts';

type Launching = Pick<CellConfig, 'name' | 'providers' | 'boot'>;
export type StandIn = Awaited<ReturnType<typeof startStandIn>>;

/** It lasts as long as the test. */
export async function startStandIn() {
  const region = new Region();
  const [ec2, ecs] = [new Ec2(region), new Ecs(region)];
  /** By `/bucket/key`. */
  const objects = new Map<string, Buffer>();
  const faults = { repliesToLose: 0 };

  async function answer(request: IncomingMessage): Promise<[status: number, body: string | Buffer]> {
    const target = request.headers['x-amz-target'];
    try {
      if (target) return [200, await ecs.handle(String(target), await text(request))];
      if (request.method === 'POST') return [200, await ec2.handle(await text(request))];
      const { pathname, searchParams } = new URL(request.url ?? '', url);
      const object = objects.get(pathname);
      if (!object || !searchParams.has('X-Amz-Signature')) return [404, ''];
      if (String(searchParams.getAll('X-Amz-Security-Token')) !== sessionToken) return [403, ''];
      await region.authorize('AccessDenied', [
        { action: 's3:GetObject', resource: `arn:aws:s3:::${pathname.slice(1)}` },
      ]);
      return [200, object];
    } catch (error) {
      const { code, message, status, extra } =
        error instanceof Refusal ? error : new Refusal('StandInFailed', String(error), 418);
      if (target) return [status, JSON.stringify({ __type: code, message, ...extra })];
      return [status, xml({ Response: { Errors: { Error: { Code: code, Message: message } } } })];
    }
  }

  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request);
    if (faults.repliesToLose-- > 0) response.destroy();
    else response.writeHead(status).end(body);
  });
  const url = await listenOnLoopback(server);
  onTestFinished(() => closeServer(server));

  /** A session token goes into each signed URL. This one is as long as STS allows, and some of it needs escaping. */
  const sessionToken = `${'t'.repeat(30)}+/`.repeat(128);

  /** By cell, in place of its table. */
  const books = new Map<string, Book>();

  async function connect(
    config: Launching,
    { maxAttempts = 1, accessKeyId = 'first', book = books.get(config.name) ?? bookInMemory() } = {},
  ) {
    books.set(config.name, book);
    const credentials = { accessKeyId, secretAccessKey: 'none', sessionToken };
    const options = { endpoint: url, region: REGION, credentials, maxAttempts };
    const { ec2, fargate } = await connectProviders({ config, clock: region.clock }, options, book);
    if (!ec2 || !fargate) throw new Error('a provider is missing');
    return { ec2, fargate };
  }

  /** Makes what a cell's stack would, and returns its config. */
  function addCell(name: string) {
    const file = (key: string) => ({ key: `${key.padEnd(64, '0')}.tgz`, sha256: '0'.repeat(64) });
    const node = { x64: file('x64'), arm64: file('arm64') };
    const boot = { cellUrl: url, bucket: 'assets', runner: file('runner'), npm: file('npm'), node };
    const subnets = ['subnet-a', 'subnet-b'];
    const template = (architecture: string) => {
      ec2.templates.set(`lt-${architecture}`, { securityGroups: ['sg-1'], roleArn: 'role' });
      return { id: `lt-${architecture}`, version: '1' };
    };
    const definition = (architecture: string) => {
      const arn = ecsArn(`task-definition/waggle-${name}-${architecture}:1`);
      ecs.taskDefinitions.set(arn, { container: 'runner', executionRoleArn: 'role' });
      return arn;
    };
    const providers = {
      ec2: {
        subnets,
        launchesPerSecond: 2,
        templates: { x64: template('x64'), arm64: template('arm64') },
        metadataUrl: url,
      },
      fargate: {
        subnets,
        launchesPerSecond: 20,
        cluster: `waggle-${name}`,
        taskDefinitions: { x64: definition('x64'), arm64: definition('arm64') },
        securityGroups: ['sg-1'],
        publicIp: true,
      },
    };
    return { name, boot, providers } satisfies Launching;
  }

  return { url, region, ec2, ecs, objects, faults, connect, addCell };
}

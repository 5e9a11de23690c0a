/** The git service of a template: its task's own command in a process, behind ports that stand for its load balancer. */
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempDisposableSync, readFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { CreateBucketCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import { until } from '../support/until.ts';
import type { Json } from './assembly.ts';
import type { Role } from './iam.ts';
import type { Cloud } from './stack.ts';
import type { Template } from './template.ts';

/** It listens before any stack exists, since templates name each other's. */
export class Balancer {
  readonly targets = { http: 0, ssh: 0 };
  url = '';
  sshHost = '';

  async listen(cleanup: AsyncDisposableStack) {
    const forward = (transport: 'http' | 'ssh') => {
      const server = createServer({ allowHalfOpen: true }, (client) => {
        const target = connect({ port: this.targets[transport], host: '127.0.0.1', allowHalfOpen: true });
        client
          .on('error', () => target.destroy())
          .pipe(target.on('error', () => client.destroy()))
          .pipe(client);
      });
      cleanup.defer(() => void server.close());
      return listenOnLoopback(server);
    };
    this.url = await forward('http');
    this.sshHost = new URL(await forward('ssh')).host;
    return this;
  }
}

export type Task = Awaited<ReturnType<typeof startTask>>;

export async function startTask(cloud: Cloud, template: Template, balancer: Balancer) {
  const { aws, awsUrl, cleanup } = cloud;
  const { name: stack, region } = template.stack;
  const [{ properties }] = template.all('AWS::ECS::TaskDefinition');
  const [container] = properties.ContainerDefinitions;
  const roleAt = (arn: string, name: string): Role => {
    const { Policies } = template.all('AWS::IAM::Role').find((role) => role.arn === arn).properties;
    return {
      label: `${stack}/${name}`,
      stack,
      arn,
      policies: Policies.map(({ PolicyDocument }) => PolicyDocument),
    };
  };
  const role = roleAt(properties.TaskRoleArn, 'git');
  const agent = roleAt(properties.ExecutionRoleArn, 'git-agent');
  const env = Object.fromEntries(container.Environment.map(({ Name, Value }) => [Name, Value]));
  for (const { Name, ValueFrom } of container.Secrets) env[Name] = await aws.readSecretAs(agent, ValueFrom);

  const AccessKeyId = randomUUID().replaceAll('-', '');
  aws.roles.set(AccessKeyId, role);
  const credentials = {
    AccessKeyId,
    SecretAccessKey: 'test',
    Token: 'a/token+=',
    Expiration: '2100-01-01T00:00:00Z',
  };
  const ecs = createHttpServer((_request, response) => response.end(JSON.stringify(credentials)));
  const { path: home } = cleanup.use(mkdtempDisposableSync(join(tmpdir(), 'waggle-test-')));
  const bundle = [];
  for (const line of env.WAGGLE_BUNDLE.split('\n')) {
    const [file, sha256, url] = line.split(' ');
    bundle.push(`${file} ${sha256} ${awsUrl}${await publish(cloud, template, url)}`);
  }
  const child = spawn(container.EntryPoint[0], [...container.EntryPoint.slice(1), ...container.Command], {
    env: {
      ...env,
      // The image's, and Fargate's own.
      PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
      HOME: home,
      AWS_REGION: region,
      AWS_CONTAINER_CREDENTIALS_FULL_URI: await listenOnLoopback(cleanup.adopt(ecs, closeServer)),
      // The test's.
      AWS_ENDPOINT_URL: awsUrl,
      AWS_EC2_METADATA_DISABLED: 'true',
      NODE_OPTIONS: `--import=${join(import.meta.dirname, 'loopback-only.ts')}`,
      WAGGLE_BUNDLE: bundle.join('\n'),
      WAGGLE_GIT_BIND: '127.0.0.1',
      WAGGLE_GIT_HTTP_PORT: '0',
      WAGGLE_GIT_SSH_PORT: '0',
      WAGGLE_GIT_CACHE: join(home, 'cache'),
    },
  });
  const ended = once(child, 'close');
  cleanup.defer(async () => {
    child.kill('SIGKILL');
    await ended;
  });
  /** Logs and metrics. */
  const lines: Json[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      if (process.env.WAGGLE_DEBUG) console.error(role.label, line);
      lines.push(line.startsWith('{') ? JSON.parse(line) : { text: line });
    });
  }

  const greeting = () => lines.find(({ sshPort }) => sshPort);
  await until(() => greeting() ?? child.stderr.closed);
  if (!greeting()) throw new Error(`${role.label} did not start: ${JSON.stringify(lines)}`);
  const { url, sshPort, hostKey } = greeting();
  Object.assign(balancer.targets, { http: Number(new URL(url).port), ssh: sshPort });
  return {
    role,
    lines,
    hostKey,
    /** As ECS does it. Gives the exit code. */
    async stop() {
      child.kill('SIGTERM');
      return (await ended)[0];
    },
  };
}

/** As `cdk deploy` does with an asset. Returns the path of its URL. */
async function publish({ aws, clients, cdkOut }: Cloud, { stack }: Template, url: string): Promise<string> {
  const { pathname } = new URL(url);
  const [, Bucket, Key] = pathname.split('/');
  aws.iam.resources.set(`arn:aws:s3:::${Bucket}`, { stack: 'CDKToolkit', account: stack.account });
  await clients.s3.send(new CreateBucketCommand({ Bucket }));
  await clients.s3.send(
    new PutObjectCommand({ Bucket, Key, Body: readFileSync(join(cdkOut, `asset.${Key}`)) }),
  );
  return pathname;
}

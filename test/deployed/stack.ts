/** Creates what one template describes, on the emulators, and connects each function to its triggers. */
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { CreateTableCommand } from '@aws-sdk/client-dynamodb';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { CreateQueueCommand, SendMessageCommand } from '@aws-sdk/client-sqs';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import type { Clients } from '../../local/emulators/clients.ts';
import { consume } from '../../local/host/event-source.ts';
import { createGateway } from '../../local/host/gateway.ts';
import type { Json, SynthesizedStack } from './assembly.ts';
import type { Aws } from './aws.ts';
import { Lambda } from './lambda.ts';
import { type Balancer, startTask, type Task } from './task.ts';
import { Template } from './template.ts';

export interface Cloud {
  aws: Aws;
  awsUrl: string;
  cdkOut: string;
  /** Straight to the emulators, as AWS's own machinery. */
  clients: Clients;
  queueUrl(name: string): string;
  stacks: Map<string, DeployedStack>;
  /** By cell. The first is where the wildcard leads. */
  balancers: Map<string, Balancer>;
  stopping: AbortSignal;
  cleanup: AsyncDisposableStack;
}

const lastPart = (arn: string) => arn.split(':').at(-1) ?? '';

export class DeployedStack {
  readonly template: Template;
  /** By their names in the topology. */
  readonly functions = new Map<string, Lambda>();
  /** Of the git service, if it has one. */
  task?: Task;
  url = '';
  readonly #cloud: Cloud;

  constructor(cloud: Cloud, stack: SynthesizedStack) {
    this.#cloud = cloud;
    this.template = new Template(stack, {
      awsUrl: cloud.awsUrl,
      apiUrl: () => this.url,
      output: (name, output) => found(cloud.stacks.get(name), name).template.output(output),
      resolveNames: (text) => resolveNames(cloud, text),
    });
  }

  async create() {
    await this.#createApi();
    await this.#createStores();
    this.#createFunctions();
    await this.#pollQueues();
    await this.#startTimers();
    const balancer = this.#cloud.balancers.get(this.template.stack.name.replace('waggle-', ''));
    if (balancer) this.task = await startTask(this.#cloud, this.template, balancer);
    if (this.template.all('Custom::WaggleCanary').length > 0) await this.#passGate();
  }

  /** One flight at a time, so that a refused call ends the deployment at once and a slow machine does not. */
  async #passGate() {
    for (let flights = 1; ; flights++) {
      const { Status, Reason } = await this.askGate('Create', 0);
      if (Status === 'SUCCESS') return;
      if (flights === 5 || this.#cloud.aws.violations.size > 0) {
        throw new Error(`${this.template.stack.name} rolls back: ${Reason}`);
      }
    }
  }

  function(name: string): Lambda {
    return found(this.functions.get(name), name);
  }

  /** As an operator gets it: by the name in the stack's output. */
  get adminToken(): string {
    const name = this.template.output('AdminTokenSecret');
    const secret = this.template.all('AWS::SecretsManager::Secret').find((each) => each.name === name);
    return found(this.#cloud.aws.secrets.get(secret?.arn ?? ''), name).value;
  }

  /** Sends the custom resource's function a request, and returns what it PUT to the response URL. */
  async askGate(RequestType: 'Create' | 'Delete', timeoutSeconds?: number): Promise<Json> {
    const { id, properties } = found(this.template.all('Custom::WaggleCanary')[0], 'the gate');
    const server = createServer();
    const ResponseURL = await listenOnLoopback(server);
    const heard = once(server, 'request').then(async ([request, response]) => {
      const body = await json(request);
      response.writeHead(request.method === 'PUT' && !request.headers['content-type'] ? 200 : 403).end();
      return body;
    });
    const event = {
      RequestType,
      ResponseURL,
      StackId: 'stack',
      RequestId: randomUUID(),
      LogicalResourceId: id,
    };
    try {
      await this.#at(properties.ServiceToken).invoke(event, timeoutSeconds);
      return await heard;
    } finally {
      await closeServer(server);
    }
  }

  #at(arn: string): Lambda {
    return found(
      [...this.functions.values()].find(({ resource }) => resource.arn === arn),
      arn,
    );
  }

  #report = (error: unknown) => {
    if (!this.#cloud.stopping.aborted) this.#cloud.aws.violations.add(String(error));
  };

  async #createApi() {
    const integrations = this.template.all('AWS::ApiGatewayV2::Integration');
    const routes = this.template
      .all('AWS::ApiGatewayV2::Route')
      .map(({ properties: { RouteKey, Target } }) => {
        const integration = integrations.find(({ name }) => Target === `integrations/${name}`);
        return {
          prefix: RouteKey === '$default' ? '/' : RouteKey.replace(/^ANY |\{proxy\+\}$/g, ''),
          invoke: (event: object) => this.#at(integration?.properties.IntegrationUri).invoke(event),
        };
      });
    const gateway = this.#cloud.cleanup.adopt(createGateway(routes, this.#report), closeServer);
    this.url = await listenOnLoopback(gateway);
  }

  async #createStores() {
    const { aws, clients } = this.#cloud;
    const { name: stack, account } = this.template.stack;
    const policies = ['S3::BucketPolicy', 'SQS::QueuePolicy', 'SecretsManager::ResourcePolicy'].flatMap(
      (type) => this.template.all(`AWS::${type}`).map(({ properties }) => properties),
    );
    const created = (type: string) =>
      this.template.all(type).map((resource) => {
        const { id, arn, properties } = resource;
        const ref = this.template.resolve({ Ref: id });
        const attached = policies.find(
          ({ Bucket, Queues, SecretId }) => (Bucket ?? SecretId ?? Queues[0]) === ref,
        );
        const policy = properties.KeyPolicy ?? attached?.PolicyDocument ?? attached?.ResourcePolicy;
        aws.iam.resources.set(arn, { stack, account, policy });
        return resource;
      });

    // CloudFormation writes a record only in a zone of its own account.
    for (const { properties } of this.template.all('AWS::Route53::RecordSet')) {
      aws.iam.resources.set(`arn:aws:route53:::hostedzone/${properties.HostedZoneId}`, { stack, account });
    }
    created('AWS::KMS::Key');
    for (const { arn, properties } of created('AWS::SecretsManager::Secret')) {
      const value = properties.SecretString ?? randomBytes(24).toString('hex');
      aws.secrets.set(arn, { value, key: properties.KmsKeyId });
    }
    for (const { name, properties } of created('AWS::DynamoDB::Table')) {
      await clients.dynamodb.send(new CreateTableCommand({ ...properties, TableName: name }));
    }
    for (const { name } of created('AWS::S3::Bucket'))
      await clients.s3.send(new CreateBucketCommand({ Bucket: name }));
    for (const { name, properties } of created('AWS::SQS::Queue')) {
      const Attributes = { VisibilityTimeout: String(properties.VisibilityTimeout ?? 30) };
      const fifo = properties.FifoQueue && { FifoQueue: 'true' };
      await clients.sqs.send(
        new CreateQueueCommand({ QueueName: name, Attributes: { ...Attributes, ...fifo } }),
      );
    }
  }

  #createFunctions() {
    const { aws, awsUrl, cdkOut, cleanup } = this.#cloud;
    const stack = this.template.stack.name;
    for (const resource of this.template.all('AWS::Lambda::Function')) {
      const { Description, Role } = resource.properties;
      // CDK's own, such as the one that copies the dashboard's files.
      if (!Description?.startsWith('Waggle ')) continue;
      const name = Description.split(': ')[1];
      const { Policies } = found(
        this.template.all('AWS::IAM::Role').find(({ arn }) => arn === Role),
        Role,
      ).properties;
      const policies = Policies.map(({ PolicyDocument }: Json) => PolicyDocument);
      const lambda = new Lambda(
        resource,
        { label: `${stack}/${name}`, stack, arn: Role, policies },
        cdkOut,
        awsUrl,
      );
      cleanup.defer(() => lambda.stop());
      aws.roles.set(lambda.accessKey, lambda.role);
      this.functions.set(name, lambda);
    }
  }

  async #pollQueues() {
    const { aws, clients, queueUrl, stopping } = this.#cloud;
    for (const { properties } of this.template.all('AWS::Lambda::EventSourceMapping')) {
      const { EventSourceArn: resource, FunctionName, BatchSize } = properties;
      const lambda = this.#at(
        `${resource.replace(':sqs:', ':lambda:').replace(/[^:]+$/, '')}function:${FunctionName}`,
      );
      // Lambda polls in the function's role, and refuses the mapping without these.
      for (const action of ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes']) {
        if (!(await aws.iam.allows(lambda.role, { action, resource }))) {
          throw new Error(`${lambda.role.label} may not ${action} on ${resource}`);
        }
      }
      const source = {
        sqs: clients.sqs,
        queueUrl: queueUrl(lastPart(resource)),
        queueArn: resource,
        batchSize: BatchSize,
        concurrency: 1,
        retrySeconds: () => 1,
        invoke: (event: object) => lambda.invoke(event),
        onError: this.#report,
      };
      void consume(source, stopping);
    }
  }

  /** A rule that sends to a queue fires now and every minute. Tests fire the canary's themselves. */
  async #startTimers() {
    const { clients, queueUrl, cleanup } = this.#cloud;
    const targets = this.template.all('AWS::Events::Rule').flatMap(({ properties }) => properties.Targets);
    for (const { Arn, Input } of targets.filter((target) => target.Arn.startsWith('arn:aws:sqs:'))) {
      const message = { QueueUrl: queueUrl(lastPart(Arn)), MessageBody: Input };
      const fire = () => clients.sqs.send(new SendMessageCommand(message)).catch(this.#report);
      cleanup.adopt(setInterval(fire, 60_000), clearInterval);
      await fire();
    }
  }
}

function resolveNames({ balancers }: Cloud, text: string): string {
  const [first] = balancers.values();
  return text
    .replace(/https:\/\/(\w+)\.cells\.[\w.]+/g, (_, cell) => balancers.get(cell).url)
    .replace(/(https:\/\/)?\{tenant\}\.[\w.]+/g, (_, scheme) => (scheme ? first.url : first.sshHost));
}

function found<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`the deployment has no ${what}`);
  return value;
}

/** Builds a cell from `cells/topology.ts`, on the simulated services. */
import type { CellConfigInput } from '../../../cells/config.ts';
import { sha256 } from '../../../cells/ids.ts';
import { FUNCTIONS, type FunctionName, QUEUES, queueName } from '../../../cells/topology.ts';
import { HANDLERS } from '../../../local/handlers.ts';
import { MINUTE, SECOND } from '../timeline.ts';
import type { World } from '../world.ts';
import { type Aws, ENDPOINT } from './clients.ts';
import { DynamoDb } from './dynamodb.ts';
import { consume } from './event-source.ts';
import { Gateway, type Integration } from './gateway.ts';
import { type Account, Lambda } from './lambda.ts';
import { Network } from './network.ts';
import { S3 } from './s3.ts';
import { Sqs } from './sqs.ts';

export interface Deployment extends Aws {
  name: string;
  gateway: Gateway;
  adminToken: string;
}

export interface DeployOptions {
  settings: CellConfigInput['settings'];
  /** Functions that are never invoked. */
  omit: FunctionName[];
}

export function deploy(world: World, name: string, { settings, omit }: DeployOptions): Deployment {
  const aws = {
    network: new Network(world),
    dynamodb: new DynamoDb(world),
    sqs: new Sqs(world, name),
    s3: new S3(world),
  };
  const adminToken = world.dice.hex(40);
  const config = {
    name,
    table: `waggle-${name}`,
    buckets: { runs: 'runs', logs: 'logs', cache: 'cache' },
    queueUrlPrefix: `${ENDPOINT}/`,
    // No workload has secrets, so the key is never read.
    key: { file: '' },
    adminToken: { sha256: sha256(adminToken).toString('hex') },
    settings,
  };
  const integrations = Object.keys(FUNCTIONS)
    .filter(isFunctionName)
    .filter((name) => !omit.includes(name))
    .flatMap((name) => wire({ world, aws, config }, name));
  return { ...aws, name, adminToken, gateway: new Gateway(world, integrations) };
}

function isFunctionName(name: string): name is FunctionName {
  return name in FUNCTIONS;
}

/** Starts the function's queue and schedule triggers, and returns its HTTP ones. */
function wire(account: Account, name: FunctionName): Integration[] {
  const { world, aws, config } = account;
  const [entry, { triggers }] = [HANDLERS[name], FUNCTIONS[name]];
  if (entry.kind === 'http') {
    const lambda = new Lambda(account, name, entry.create);
    const prefixes = triggers.flatMap((trigger) => (trigger.kind === 'http' ? trigger.prefixes : []));
    return prefixes.map((prefix) => ({ prefix, lambda }));
  }

  const lambda = new Lambda(account, name, entry.create);
  for (const trigger of triggers) {
    if (trigger.kind === 'http') continue;
    const queue = aws.sqs.queue(queueName(config.name, trigger.queue));
    if (trigger.kind === 'queue') {
      const poll = {
        most: trigger.batchSize,
        visibilityMs: QUEUES[trigger.queue].visibilitySeconds * SECOND,
      };
      const doubles = () => name === 'scheduler' && world.faults.strikes('second-scheduler', name);
      world.spawn(name, () => consume(world, { queue, poll, lambda, doubles }));
    } else {
      const fire = () => {
        queue.send({ body: JSON.stringify(trigger.message) });
        world.timeline.after(MINUTE, fire);
      };
      world.timeline.after(world.dice.between(0, SECOND), fire);
    }
  }
  return [];
}

/**
 * Holds a function's SQS and S3 requests to what the topology says that it uses, from which its IAM policy is made.
 * test/deployed asks a real policy evaluator. This is quick enough for every other test and the simulator,
 * which reach the rare paths.
 */
import { FUNCTIONS, type FunctionSpec } from '../../cells/platform/config/topology.ts';

const SPECS: Partial<Record<string, FunctionSpec>> = FUNCTIONS;

const READY_QUEUE_USES: Record<string, string> = {
  CreateQueue: 'create',
  SendMessage: 'send',
  GetQueueAttributes: 'measure',
  ReceiveMessage: 'consume',
  DeleteMessage: 'consume',
};

interface Target {
  QueueUrl?: string;
  QueueName?: string;
  Bucket?: string;
}

/** Nothing for the router's functions, whose grants are written by hand. */
export function* grantProblems(name: string, input: Target, command: string): Generator<string> {
  const spec = SPECS[name];
  const action = command.replace(/(Batch)?Command$/, '');
  const queue = input.QueueName ?? input.QueueUrl?.split('/').at(-1);
  if (spec && queue && !mayUseQueue(spec, queue, action)) yield `${name} has no grant for it on ${queue}`;
  if (spec && input.Bucket && !mayUseBucket(spec, input.Bucket, action))
    yield `${name} has no grant for it on ${input.Bucket}`;
}

function mayUseQueue({ uses, triggers }: FunctionSpec, name: string, action: string): boolean {
  if (name.includes('_ready_'))
    return uses.readyQueues?.some((use) => use === READY_QUEUE_USES[action]) ?? false;
  const [, , queue, dead] = name.replace('.fifo', '').split('-');
  const named = (queues: string[] = []) => queues.some((other) => other === queue);
  const consumes = named(triggers.flatMap((trigger) => (trigger.kind === 'queue' ? trigger.queue : [])));
  const redrives = uses.redrives === true;
  if (action === 'SendMessage') return dead ? consumes : redrives || named(uses.sendsTo);
  if (!(action in READY_QUEUE_USES)) return false;
  return dead ? redrives : consumes || (action === 'GetQueueAttributes' && named(uses.measures));
}

function mayUseBucket({ uses }: FunctionSpec, name: string, action: string): boolean {
  const [, rights = ''] = Object.entries(uses.buckets).find(([bucket]) => name.endsWith(bucket)) ?? [];
  if (/^(Get|Head|List)/.test(action)) return rights.includes('read');
  return rights.includes(/^(Delete|Abort)/.test(action) ? 'delete' : 'write');
}

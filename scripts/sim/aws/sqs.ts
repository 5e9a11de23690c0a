/** The cell's queues, and the SQS calls that its functions make. */
import {
  CreateQueueCommand,
  DeleteMessageCommand,
  GetQueueAttributesCommand,
  SendMessageBatchCommand,
  SendMessageCommand,
  type ServiceOutputTypes,
} from '@aws-sdk/client-sqs';
import {
  deadLetterQueueName,
  GIT_QUEUE_NAMES,
  QUEUE_NAMES,
  QUEUES,
  queueName,
} from '../../../cells/platform/config/topology.ts';
import { SECOND } from '../core/timeline.ts';
import type { World } from '../world/world.ts';
import type { Call } from './network.ts';
import { Queue } from './queue.ts';

export class Sqs {
  readonly #world: World;
  readonly #queues = new Map<string, Queue>();

  constructor(world: World, cell: string) {
    this.#world = world;
    for (const name of [...QUEUE_NAMES, ...GIT_QUEUE_NAMES]) {
      const to = this.#add(new Queue(world, deadLetterQueueName(cell, name)));
      this.#add(new Queue(world, queueName(cell, name), { to, maxReceives: QUEUES[name].maxReceives }));
    }
  }

  queue(nameOrUrl = ''): Queue {
    const queue = this.#queues.get(nameOrUrl.slice(nameOrUrl.lastIndexOf('/') + 1));
    if (!queue) throw new Error(`there is no queue ${nameOrUrl}`);
    return queue;
  }

  create(name: string): Queue {
    return this.#queues.get(name) ?? this.#add(new Queue(this.#world, name));
  }

  answer({ operation, command, by }: Call): ServiceOutputTypes {
    if (command instanceof SendMessageBatchCommand) return this.#sendMany(command, by.name);
    if (command instanceof GetQueueAttributesCommand) return this.#measure(command);
    if (command instanceof DeleteMessageCommand) {
      this.queue(command.input.QueueUrl).delete(command.input.ReceiptHandle ?? '');
    } else if (command instanceof CreateQueueCommand) {
      this.create(command.input.QueueName ?? '');
    } else if (command instanceof SendMessageCommand) {
      const { QueueUrl, MessageBody: body = '', DelaySeconds = 0 } = command.input;
      this.queue(QueueUrl).send({ body, delayMs: DelaySeconds * SECOND });
    } else throw new Error(`the simulator does not model SQS's ${operation}`);
    return { $metadata: {} };
  }

  #measure({ input: { QueueUrl, AttributeNames = [] } }: GetQueueAttributesCommand): ServiceOutputTypes {
    const { visible, inFlight } = this.queue(QueueUrl);
    const counts = { ApproximateNumberOfMessages: visible, ApproximateNumberOfMessagesNotVisible: inFlight };
    const asked = Object.entries(counts).filter(([name]) => AttributeNames.some((asked) => asked === name));
    return {
      $metadata: {},
      Attributes: Object.fromEntries(asked.map(([name, count]) => [name, String(count)])),
    };
  }

  #sendMany({ input: { QueueUrl, Entries = [] } }: SendMessageBatchCommand, who: string): ServiceOutputTypes {
    const { dice, faults } = this.#world;
    const failed = Entries.length > 1 && faults.strikes('partial-batch', who) ? [dice.pick(Entries)] : [];
    for (const entry of Entries.filter((entry) => !failed.includes(entry))) {
      this.queue(QueueUrl).send({
        body: entry.MessageBody ?? '',
        group: entry.MessageGroupId,
        deduplication: entry.MessageDeduplicationId,
        delayMs: (entry.DelaySeconds ?? 0) * SECOND,
      });
    }
    return {
      $metadata: {},
      Successful: [],
      Failed: failed.map(({ Id }) => ({
        Id,
        SenderFault: false,
        Code: 'InternalError',
        Message: 'injected',
      })),
    };
  }

  #add(queue: Queue): Queue {
    this.#queues.set(queue.name, queue);
    return queue;
  }
}

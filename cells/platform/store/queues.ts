import {
  GetQueueAttributesCommand,
  SendMessageBatchCommand,
  type SendMessageBatchRequestEntry,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import pMap from 'p-map';
import type { DestinationMessage, HookMessage } from '../../../protocol/ci/announcements.ts';
import type { CheckMessage } from '../../../protocol/ci/checks.ts';
import type { RecordMessage, TriggerMessage } from '../../../protocol/ci/github-messages.ts';
import type {
  ArchiveMessage,
  FleetMessage,
  IntakeMessage,
  RunMessage,
  ScheduleMessage,
  TimerMessage,
} from '../../../protocol/ci/messages.ts';
import type { MirrorMessage, PullsMessage, SearchMessage } from '../../../protocol/git/work.ts';
import type { CellConfig } from '../config/config.ts';
import { type QueueName, queueName } from '../config/topology.ts';
import { batches, FAN_OUT } from '../runtime/batches.ts';
import type { Random } from '../runtime/host.ts';
import { randomId } from '../runtime/ids.ts';

export interface Messages {
  intake: IntakeMessage;
  runs: RunMessage;
  schedule: ScheduleMessage;
  fleet: FleetMessage;
  timers: TimerMessage;
  archives: ArchiveMessage;
  hooks: HookMessage;
  deliveries: DestinationMessage;
  checks: CheckMessage;
  triggers: TriggerMessage;
  records: RecordMessage;
  pulls: PullsMessage;
  search: SearchMessage;
  mirrors: MirrorMessage;
}

interface Envelope<Message> {
  message: Message;
  /** On a FIFO queue, what is handled one at a time. On the others, who SQS shares delivery among. */
  group?: string;
  delaySeconds?: number;
}

type Entry = Omit<SendMessageBatchRequestEntry, 'Id'>;

export const MAX_DELAY_SECONDS = 900;

/** A message may quote a workflow. SQS refuses U+FFFE and U+FFFF, so the end of their plane is escaped. */
function bodyOf(message: object): string {
  return JSON.stringify(message).replace(
    /[\ud800-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16)}`,
  );
}

export class Queues {
  readonly client: SQSClient;
  readonly #config: CellConfig;
  readonly #random: Random;

  constructor(client: SQSClient, config: CellConfig, random: Random) {
    this.client = client;
    this.#config = config;
    this.#random = random;
  }

  url(name: string): string {
    return this.#config.queueUrlPrefix + name;
  }

  send<Q extends QueueName>(queue: Q, envelopes: Envelope<Messages[Q]>[]): Promise<void> {
    return this.sendEntries(
      queueName(this.#config.name, queue),
      envelopes.map(({ message, group, delaySeconds }) => ({
        MessageBody: bodyOf(message),
        MessageGroupId: group,
        DelaySeconds: delaySeconds,
      })),
    );
  }

  async sendEntries(name: string, entries: Entry[]): Promise<void> {
    // A FIFO queue must never take a message for a repeat: that would lose a wake-up.
    const distinct = (entry: Entry): Entry =>
      name.endsWith('.fifo')
        ? {
            ...entry,
            MessageGroupId: entry.MessageGroupId ?? '-',
            MessageDeduplicationId: randomId(this.#random, 20),
          }
        : entry;
    await pMap(
      batches(entries, 10),
      async (batch) => {
        const { Failed: [failed] = [] } = await this.client.send(
          new SendMessageBatchCommand({
            QueueUrl: this.url(name),
            Entries: batch.map((entry, index) => ({ ...distinct(entry), Id: String(index) })),
          }),
        );
        if (failed) throw new Error(`queue ${name} refused a message: ${failed.Code} ${failed.Message}`);
      },
      FAN_OUT,
    );
  }

  /** About how many messages it holds, with those that somebody has received and not deleted. */
  async depth(name: string): Promise<number> {
    const { Attributes } = await this.client.send(
      new GetQueueAttributesCommand({
        QueueUrl: this.url(name),
        AttributeNames: ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'],
      }),
    );
    return Object.values(Attributes ?? {}).reduce((sum, count) => sum + Number(count), 0);
  }
}

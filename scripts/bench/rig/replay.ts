/** The floor: a cell's recorded calls, made again by the SDK alone on fresh emulators. */
import { deserialize, serialize } from 'node:v8';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import pMap from 'p-map';
import type { CellConfig } from '../../../cells/platform/config/config.ts';
import { startStack } from '../../../local/stack.ts';
import type { Call } from './meter.ts';

/** Calls in packed lots: the objects themselves would be most of the benchmark's memory. */
export class Recording {
  readonly #lots: string[] = [];
  #open: Call[] = [];

  add(call: Call): void {
    if (this.#open.push(call) < 200) return;
    this.#lots.push(deflateRawSync(serialize(this.#open), { level: 1 }).toString('latin1'));
    this.#open = [];
  }

  calls(): Call[] {
    return [
      ...this.#lots.flatMap((lot) => deserialize(inflateRawSync(Buffer.from(lot, 'latin1')))),
      ...this.#open,
    ];
  }
}

const API = { dynamodb: DynamoDB, sqs: SQS, s3: S3 };
const MOST_FAILURES = 0.02;

/** Returns the seconds that `calls` took. `setUp` is made first, in order, and not timed. */
export async function replay(
  from: CellConfig,
  setUp: Call[],
  calls: Call[],
  concurrency: number,
): Promise<number> {
  const stack = await startStack({ functions: [] });
  await using _ = { [Symbol.asyncDispose]: stack.stop };
  const rename = (name: string) =>
    name.replace(from.queueUrlPrefix, stack.config.queueUrlPrefix).replaceAll(from.name, stack.config.name);
  const receipts = new Map<string, string[]>();
  let failures = 0;

  const prepare = ({ service, command, input }: Call) => {
    const send = Reflect.get(
      Reflect.get(API, service).prototype,
      command.replace(/^./, (first) => first.toLowerCase()),
    );
    const bare = unconditional(renamed(input, rename));
    const held = receipts.get(bare.QueueUrl ?? '') ?? [];
    receipts.set(bare.QueueUrl ?? '', held);
    return async (): Promise<void> => {
      if (command === 'DeleteMessage') bare.ReceiptHandle = held.pop() ?? bare.ReceiptHandle;
      if (command === 'DeleteMessageBatch')
        for (const entry of bare.Entries ?? []) entry.ReceiptHandle = held.pop() ?? '-';
      try {
        const reply = await send.call(Reflect.get(stack.clients, service), bare);
        await reply.Body?.transformToByteArray();
        for (const message of reply.Messages ?? []) held.push(message.ReceiptHandle);
      } catch {
        failures++;
      }
    };
  };

  for (const call of setUp) await prepare(call)();
  const prepared = calls.map(prepare);
  const start = performance.now();
  await pMap(prepared, (call) => call(), { concurrency });
  const seconds = (performance.now() - start) / 1000;
  if (failures > MOST_FAILURES * calls.length)
    throw new Error(`${failures} of ${calls.length} replayed calls failed`);
  return seconds;
}

interface Request {
  TableName?: string;
  Bucket?: string;
  QueueUrl?: string;
  QueueName?: string;
  RequestItems?: object;
  UpdateExpression?: string;
  KeyConditionExpression?: string;
  ExpressionAttributeValues?: object;
  WaitTimeSeconds?: number;
  ReceiptHandle?: string;
  Entries?: { ReceiptHandle?: string }[];
}

function renamed(input: Request, rename: (name: string) => string): Request {
  const { TableName, Bucket, QueueUrl, QueueName, RequestItems } = input;
  return {
    ...input,
    ...(TableName && { TableName: rename(TableName) }),
    ...(Bucket && { Bucket: rename(Bucket) }),
    ...(QueueUrl && { QueueUrl: rename(QueueUrl) }),
    ...(QueueName && { QueueName: rename(QueueName) }),
    ...(RequestItems && {
      RequestItems: Object.fromEntries(
        Object.entries(RequestItems).map(([table, items]) => [rename(table), items]),
      ),
    }),
  };
}

/** Replayed calls overtake each other, so conditions would fail and polls would wait. Without them the floor is only lower. */
function unconditional(input: Request): Request {
  const expressions = `${input.UpdateExpression} ${input.KeyConditionExpression}`;
  const used = Object.entries(input.ExpressionAttributeValues ?? {}).filter(([name]) =>
    new RegExp(`${name}\\b`).test(expressions),
  );
  const without = { ConditionExpression: undefined, WaitTimeSeconds: undefined };
  return {
    ...input,
    ...without,
    ExpressionAttributeValues: used.length > 0 ? Object.fromEntries(used) : undefined,
  };
}

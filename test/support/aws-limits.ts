/** What AWS refuses and the emulators let through, checked on every SDK request. */
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { TABLE } from '../../cells/platform/config/topology.ts';
import type { Clients } from '../../local/emulators/clients.ts';
import { grantProblems } from './grants.ts';

type Item = Record<string, AttributeValue>;
type Problems = Generator<string>;

interface DynamoInput {
  Item?: Item;
  Key?: Item;
  IndexName?: string;
  ConsistentRead?: boolean;
  Limit?: number;
  ExpressionAttributeNames?: Record<string, string>;
  ExpressionAttributeValues?: Item;
  RequestItems?: Record<
    string,
    { Keys: Item[] } | { PutRequest?: DynamoInput; DeleteRequest?: DynamoInput }[]
  >;
}

interface SqsEntry {
  Id?: string;
  MessageBody?: string;
  DelaySeconds?: number;
  VisibilityTimeout?: number;
  MessageGroupId?: string;
  MessageDeduplicationId?: string;
  MessageAttributes?: Record<string, { StringValue?: string }>;
}

interface SqsInput extends SqsEntry {
  QueueUrl?: string;
  QueueName?: string;
  Entries?: SqsEntry[];
  WaitTimeSeconds?: number;
  MaxNumberOfMessages?: number;
}

interface S3Input {
  Key?: string;
  PartNumber?: number;
  IfNoneMatch?: string;
  Metadata?: Record<string, string>;
  Delete?: { Objects?: unknown[] };
}

const KiB = 1024;
const bytes = (text = '') => Buffer.byteLength(text);
const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

function* wholeNumber(name: string, value: number | undefined, min: number, max: number): Problems {
  if (value !== undefined && !(Number.isInteger(value) && value >= min && value <= max)) {
    yield `${name} is ${value}, not a whole number from ${min} to ${max}`;
  }
}

function itemBytes(item: Item): number {
  return sum(Object.entries(item).map(([name, value]) => bytes(name) + valueBytes(value)));
}

function valueBytes(value: AttributeValue): number {
  if (value.M) return 3 + Object.keys(value.M).length + itemBytes(value.M);
  if (value.L) return 3 + value.L.length + sum(value.L.map(valueBytes));
  if (value.SS) return sum(value.SS.map((member) => bytes(member)));
  if (value.NS) return sum(value.NS.map((N) => valueBytes({ N })));
  if (value.BS) return sum(value.BS.map((member) => member.length));
  if (value.N) return 1 + Math.ceil(value.N.length / 2);
  return value.B?.length ?? (value.S === undefined ? 1 : bytes(value.S));
}

function* valueProblems(name: string, value: AttributeValue, depth = 1): Problems {
  const members = (value.SS ?? value.NS ?? value.BS)?.map(String);
  if (members?.length === 0) yield `${name} is an empty set`;
  if (members && new Set(members).size < members.length) yield `${name} repeats a member`;
  if (value.N !== undefined && !Number.isFinite(Number(value.N))) yield `${name} is not a finite number`;
  if (depth > 32) return yield `${name} is nested more than 32 levels deep`;
  for (const inner of Object.values(value.M ?? value.L ?? {})) yield* valueProblems(name, inner, depth + 1);
}

function* itemProblems(item: Item): Problems {
  if (itemBytes(item) > 400 * KiB) yield `an item of ${itemBytes(item)} bytes is over 400 KB`;
  for (const [name, value] of Object.entries(item)) yield* valueProblems(name, value);
  const keys = { [TABLE.partitionKey]: 2048, [TABLE.sortKey]: 1024, [TABLE.dueIndex.partitionKey]: 2048 };
  for (const [name, max] of Object.entries(keys)) {
    const key = item[name]?.S;
    if (key !== undefined) yield* wholeNumber(`the length of ${name}`, bytes(key), 1, max);
  }
}

function* expressionProblems(input: DynamoInput): Problems {
  const expressions = Object.entries(input).filter(
    ([name, text]) => name.endsWith('Expression') && text !== undefined,
  );
  for (const [name, text] of expressions)
    yield* wholeNumber(`the length of ${name}`, bytes(text), 1, 4 * KiB);

  const all = expressions.map(([, text]) => text).join(' ');
  if (/\(\s*\(([^()]|\([^()]*\))*\)\s*\)/.test(all)) yield 'an expression has redundant parentheses';
  for (const [list] of all.matchAll(/\bIN\s*\([^)]*\)/gi)) {
    yield* wholeNumber('the number of IN operands', list.split(',').length, 1, 100);
  }
  const used = new Set(all.match(/[#:]\w+/g));
  const { ExpressionAttributeNames: names, ExpressionAttributeValues: values } = input;
  const defined = new Set(Object.keys({ ...names, ...values }));
  for (const name of defined.difference(used)) yield `${name} is not used in any expression`;
  for (const name of used.difference(defined)) yield `${name} is used but not defined`;
  if ([names, values].some((map) => map && Object.keys(map).length === 0)) {
    yield 'ExpressionAttributeNames or ExpressionAttributeValues is empty';
  }
  for (const [name, value] of Object.entries(values ?? {})) yield* valueProblems(name, value);
}

export function* dynamodbProblems(input: DynamoInput): Problems {
  yield* itemProblems(input.Item ?? input.Key ?? {});
  yield* expressionProblems(input);
  yield* wholeNumber('Limit', input.Limit, 1, 2 ** 31 - 1);
  if (input.IndexName && input.ConsistentRead) yield 'a global index has no consistent reads';

  for (const batch of Object.values(input.RequestItems ?? {})) {
    const writes = Array.isArray(batch);
    const items = writes
      ? batch.map((write) => write.PutRequest?.Item ?? write.DeleteRequest?.Key ?? {})
      : batch.Keys;
    yield* wholeNumber('the size of the batch', items.length, 1, writes ? 25 : 100);
    const keys = items.map((item) => JSON.stringify([item[TABLE.partitionKey], item[TABLE.sortKey]]));
    if (new Set(keys).size < keys.length) yield 'the batch repeats a key';
    for (const item of items) yield* itemProblems(item);
  }
}

function* messageProblems(entry: SqsEntry, fifo: boolean): Problems {
  const { MessageBody, MessageGroupId, MessageDeduplicationId, DelaySeconds } = entry;
  yield* wholeNumber('VisibilityTimeout', entry.VisibilityTimeout, 0, 12 * 3600);
  if (MessageBody === undefined) return;

  if (MessageBody === '') yield 'the message is empty';
  yield* wholeNumber('DelaySeconds', DelaySeconds, 0, 900);
  yield* wholeNumber('the number of attributes', Object.keys(entry.MessageAttributes ?? {}).length, 0, 10);
  for (const [name, id] of Object.entries({ MessageGroupId, MessageDeduplicationId })) {
    if (id !== undefined && !/^[!-~]{1,128}$/.test(id))
      yield `${name} is not 1 to 128 visible ASCII characters`;
    // The topology's queues do not deduplicate by content.
    if (id === undefined && fifo) yield `a FIFO queue needs a ${name}`;
  }
  if (fifo && DelaySeconds) yield 'a FIFO queue has no delay per message';
  if (!fifo && MessageDeduplicationId) yield 'only a FIFO queue takes a MessageDeduplicationId';
}

export function* sqsProblems(input: SqsInput): Problems {
  const { QueueName, Entries } = input;
  if (QueueName !== undefined && !(/^[\w-]+(\.fifo)?$/.test(QueueName) && QueueName.length <= 80)) {
    yield `"${QueueName}" is not a queue name`;
  }
  yield* wholeNumber('WaitTimeSeconds', input.WaitTimeSeconds, 0, 20);
  yield* wholeNumber('MaxNumberOfMessages', input.MaxNumberOfMessages, 1, 10);
  if (Entries) {
    yield* wholeNumber('the size of the batch', Entries.length, 1, 10);
    const ids = Entries.map(({ Id = '' }) => Id);
    if (new Set(ids).size < ids.length) yield 'the batch repeats an Id';
    for (const id of ids) if (!/^[\w-]{1,80}$/.test(id)) yield `"${id}" is not an entry's Id`;
  }
  const entries = Entries ?? [input];
  for (const entry of entries) yield* messageProblems(entry, input.QueueUrl?.endsWith('.fifo') ?? false);
  const texts = entries.flatMap(({ MessageBody, MessageAttributes = {} }) => [
    MessageBody,
    ...Object.entries(MessageAttributes).flatMap(([name, { StringValue }]) => [name, StringValue]),
  ]);
  if (sum(texts.map((text) => bytes(text))) > 1024 * KiB) yield 'the request carries more than 1 MiB';
}

export function* s3Problems(input: S3Input, command: string): Problems {
  if (input.Key !== undefined) yield* wholeNumber('the length of Key', bytes(input.Key), 1, 1024);
  yield* wholeNumber('PartNumber', input.PartNumber, 1, 10_000);
  yield* wholeNumber('the number of objects', input.Delete?.Objects?.length, 1, 1000);
  if (
    bytes(
      Object.entries(input.Metadata ?? {})
        .flat()
        .join(''),
    ) >
    2 * KiB
  )
    yield 'Metadata is over 2 KB';
  if (command === 'PutObjectCommand' && (input.IfNoneMatch ?? '*') !== '*')
    yield 'a write takes only If-None-Match: *';
}

/** Makes the clients refuse such a request. A handler may swallow that, so `onViolation` hears of it too. */
export function enforceAwsLimits(
  clients: Clients,
  name: string,
  onViolation: (message: string) => void,
): void {
  const guard =
    (check: (input: object, command: string) => Problems) =>
    <Args extends { input: object }, Result>(
      next: (args: Args) => Promise<Result>,
      context: { commandName?: string },
    ) =>
    async (args: Args) => {
      const command = context.commandName ?? 'a request';
      const problems = [...check(args.input, command), ...grantProblems(name, args.input, command)];
      if (problems.length === 0) return next(args);
      const message = `AWS would refuse ${command}: ${problems.join('; ')}`;
      onViolation(`${name}: ${message}`);
      throw new Error(message);
    };
  // By this step the document client has turned its input into attribute values.
  const options = { step: 'build', name: 'awsLimits' } as const;
  clients.dynamodb.middlewareStack.add(guard(dynamodbProblems), options);
  clients.sqs.middlewareStack.add(guard(sqsProblems), options);
  clients.s3.middlewareStack.add(guard(s3Problems), options);
}

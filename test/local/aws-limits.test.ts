import { expect, test } from 'vitest';
import { dynamodbProblems, s3Problems, sqsProblems } from '../support/aws-limits.ts';

const key = (pk: string) => ({ pk: { S: pk }, sk: { S: 's' } });
const FIFO = 'http://127.0.0.1/0/queue.fifo';

test.each<[string, object]>([
  ['empty set', { Item: { ...key('a'), nested: { M: { holders: { SS: [] } } } } }],
  ['over 400 KB', { Item: { ...key('a'), text: { S: 'é'.repeat(205_000) } } }],
  ['length of pk is 0', { Key: key('') }],
  ['#b is not used', { UpdateExpression: 'REMOVE #a', ExpressionAttributeNames: { '#a': 'a', '#b': 'b' } }],
  ['is empty', { UpdateExpression: 'REMOVE a', ExpressionAttributeValues: {} }],
  ['redundant parentheses', { ConditionExpression: '((attribute_exists(a)))' }],
  ['no consistent reads', { IndexName: 'due', ConsistentRead: true }],
  ['repeats a key', { RequestItems: { table: { Keys: [key('a'), key('a')] } } }],
  [
    'batch is 26',
    {
      RequestItems: { table: Array.from({ length: 26 }, (_, n) => ({ PutRequest: { Item: key(`${n}`) } })) },
    },
  ],
])('DynamoDB: %s', (problem, input) => {
  expect([...dynamodbProblems(input)]).toEqual([expect.stringContaining(problem)]);
});

test.each<[string, object]>([
  ['DelaySeconds is 0.2', { MessageBody: 'a', DelaySeconds: 0.2 }],
  ['DelaySeconds is 901', { Entries: [{ Id: 'a', MessageBody: 'a', DelaySeconds: 901 }] }],
  ['batch is 11', { Entries: Array.from({ length: 11 }, (_, n) => ({ Id: `${n}` })) }],
  ['more than 1 MiB', { Entries: ['a', 'b'].map((Id) => ({ Id, MessageBody: Id.repeat(600_000) })) }],
  ['needs a MessageDeduplicationId', { QueueUrl: FIFO, MessageBody: 'a', MessageGroupId: 'g' }],
  [
    'no delay',
    { QueueUrl: FIFO, MessageBody: 'a', MessageGroupId: 'g', MessageDeduplicationId: 'd', DelaySeconds: 1 },
  ],
  ['not a queue name', { QueueName: 'q'.repeat(81) }],
])('SQS: %s', (problem, input) => {
  expect([...sqsProblems(input)]).toEqual([expect.stringContaining(problem)]);
});

test('S3: a key is counted in bytes', () => {
  expect([...s3Problems({ Key: 'é'.repeat(513) }, 'PutObjectCommand')]).toEqual([
    expect.stringContaining('1026'),
  ]);
});

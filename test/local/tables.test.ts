import * as sdk from '@aws-sdk/client-dynamodb';
import { expect, test } from 'vitest';
import { provision } from '../../local/host/provision.ts';
import { sharedEmulators } from './fixtures.ts';

const emulators = await sharedEmulators();
const { table: TableName } = await provision(emulators, 'a', emulators.url);
const call = (name, input) =>
  emulators.dynamodb.send(new (Reflect.get(sdk, `${name}Command`))({ TableName, ...input }));
const itemOf = (pk, sk) => ({ pk: { S: pk }, sk: { S: sk } });
const partition = (pk) => ({
  KeyConditionExpression: 'pk = :pk',
  ExpressionAttributeValues: { ':pk': { S: pk } },
});

test.each([
  [true, ['ab', 'cd', 'e']],
  [false, ['ed', 'cb', 'a']],
])('a query gives each item once, page by page (forward: %s)', async (ScanIndexForward, expected) => {
  await Promise.all(
    [...'caebd'].flatMap((sk) => ['p', 'q'].map((pk) => call('PutItem', { Item: itemOf(pk, sk) }))),
  );
  const pages = sdk.paginateQuery(
    { client: emulators.dynamodb, pageSize: 2 },
    { TableName, ...partition('p'), ScanIndexForward },
  );
  expect(await Array.fromAsync(pages, ({ Items }) => Items.map(({ sk }) => sk.S).join(''))).toEqual(expected);
});

test("refusals have DynamoDB's names", async () => {
  const Key = itemOf('r', 'a');
  await expect(call('GetItem', { TableName: 'absent', Key })).rejects.toBeInstanceOf(
    sdk.ResourceNotFoundException,
  );
  await expect(call('GetItem', { Key: { pk: Key.pk } })).rejects.toMatchObject({
    name: 'ValidationException',
  });
  await expect(
    call('DeleteItem', { Key, ConditionExpression: 'attribute_exists(pk)' }),
  ).rejects.toBeInstanceOf(sdk.ConditionalCheckFailedException);
});

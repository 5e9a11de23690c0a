import { PutObjectCommand } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { belongings, startTestDeployment } from './fixtures.ts';

test('a move ends, and loses nothing, though the old cell has a new object each time that it is compared', async () => {
  const late: string[] = [];
  async function writingFirst(url, init) {
    const request = url.endsWith('/pack') && JSON.parse(init.body);
    if (request?.pass === 'compare-objects' && !request.after && !request.missing) {
      const { clients, config } = world.cell('a');
      const Key = `tenants/busy/audit/late-${late.length}`;
      late.push(`runs ${Key}`);
      await clients.s3.send(new PutObjectCommand({ Bucket: config.buckets.runs, Key, Body: '{}' }));
    }
    return fetch(url, init);
  }
  await using world = await startTestDeployment({ router: { fetch: writingFirst } });
  await world.addTenant('busy', { cell: 'a' });

  await world.switchTo('busy', 'b');
  await world.moveEnded('busy');

  expect(late).not.toEqual([]);
  expect(await belongings(world.cell('b'), 'busy')).toEqual(expect.arrayContaining(late));
});

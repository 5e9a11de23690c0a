/** A table's items are copied, the cell goes on working, and the copy is put back under it, as a restore would. */
import { DeleteItemCommand, PutItemCommand, paginateScan } from '@aws-sdk/client-dynamodb';
import pMap from 'p-map';
import { expect, test } from 'vitest';
import { createToken } from '../../protocol/admin/admin.ts';
import { revokeToken, whoAmI } from '../../protocol/admin/tenancy.ts';
import { listAudit } from '../../protocol/ci/records.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { outcome } from '../people/fixtures.ts';
import { startSearchHost } from '../search/fixtures.ts';
import { until } from '../support/until.ts';

test('a cell recovers from a table of an earlier time', { timeout: 300_000 }, async () => {
  await using host = await startSearchHost({ settings: { leaseMs: 8000 } });
  const {
    clients: { dynamodb },
    config: { table: TableName },
  } = host.stack;
  const scan = async () =>
    (await Array.fromAsync(paginateScan({ client: dynamodb }, { TableName, ConsistentRead: true }))).flatMap(
      ({ Items }) => Items,
    );
  const team = await host.addTeam();
  const pool = await host.stack.addPool({ name: 'own', tenant: team.name, labels: ['own'] });
  const flow = workflow({ a: { 'runs-on': 'own' } });
  const app = await team.addRepository('app', { 'kept.txt': 'needle' });
  await team.caughtUp();
  const reader = await team.client.call(createToken, { grant: { role: 'read', tenant: team.name } });
  const run = await team.start(flow);
  const first = await pool.claim();
  const copy = await scan();

  await finish(first);
  await team.waitForRun(run);
  await team.client.call(revokeToken, { id: reader.id });
  await app.push({ 'lost.txt': 'needle' });
  const last = await app.push({ 'also-lost.txt': 'needle' });
  await until(async () => (await team.find('needle')).length === 3);
  await team.caughtUp();
  await team.start(flow);
  const unknown = await pool.claim();

  const kept = new Set(copy.map(({ pk, sk }) => `${pk.S} ${sk.S}`));
  const later = (await scan()).filter(({ pk, sk }) => !kept.has(`${pk.S} ${sk.S}`));
  await pMap(later, ({ pk, sk }) => dynamodb.send(new DeleteItemCommand({ TableName, Key: { pk, sk } })));
  await pMap(copy, (Item) => dynamodb.send(new PutItemCommand({ TableName, Item })));

  // The service has not been restarted, so it has to drop the later entries that it has cached.
  expect(await (await host.clone(app.remote)).git('rev-parse', 'HEAD')).toBe(app.sha);
  await until(async () => (await team.find('needle')).join() === 'app/kept.txt:1');
  await app.git('push', 'origin', 'HEAD');
  const clone = await host.clone(app.remote);
  await clone.git('fsck', '--strict');
  expect(await clone.git('rev-parse', 'HEAD')).toBe(last);
  await until(async () => (await team.find('needle')).length === 3);

  // A job that the table does not know is refused, and one that was running then loses its lease and runs again.
  expect(await outcome(unknown.lease.call(heartbeat, {}))).not.toBe('ok');
  const again = await pool.claim();
  expect(again.job).toBe(first.job);
  await finish(again);
  expect(await team.waitForRun(run)).toMatchObject({ conclusion: 'success' });
  const next = await team.start(flow);
  await finish(await pool.claim());
  expect(await team.waitForRun(next)).toMatchObject({ conclusion: 'success' });

  // The audit log is in a bucket, so it still says what to revoke again.
  const asReader = () => outcome(team.client.withToken(reader.token).call(whoAmI, {}));
  await until(async () => (await asReader()) === 'ok');
  const { records } = await team.client.call(listAudit, {});
  expect(records.filter((record) => /DELETE/.test(JSON.stringify(record))).map(JSON.stringify)).toEqual([
    expect.stringContaining(reader.id),
  ]);
  await team.client.call(revokeToken, { id: reader.id });
  await until(async () => (await asReader()) === 'unauthenticated');
});

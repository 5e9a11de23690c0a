/** What `waggle up` does on a full disk, and with a folder of release 0.1.0. */
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { CompleteMultipartUploadCommand, GetObjectCommand } from '@aws-sdk/client-s3';
import { GetQueueAttributesCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { expect, onTestFinished, test } from 'vitest';
import { DataFolder } from '../../local/data/folder.ts';
import { openStorage } from '../../local/emulators/storage.ts';
import { startStack } from '../../local/stack.ts';
import { changeTenant, getTenant } from '../../protocol/admin/tenancy.ts';
import { changePool, listPools } from '../../protocol/ci/pools.ts';
import { Client } from '../../protocol/client/client.ts';
import { RELEASES, releaseFolder } from '../../scripts/releases.ts';
import { ECHO, ROOT, sandbox } from '../cli/sandbox.ts';
import { scratch } from '../support/scratch.ts';
import { tenantOf, until } from '../support/stack.ts';
import { DAMAGE } from './fixtures.ts';

const programIn = (root) => [process.execPath, join(root, 'bin/waggle.js')];
const upOn = (data) => ['up', '--data', data, '--port', '0', '--cells', '1', '--runners', '1', '--json'];

async function up(box, data, command) {
  const server = box.start(upOn(data), { command });
  const { url, tokens } = JSON.parse((await server.printed(/^\{.*^\}$/ms))[0]);
  const stop = (signal = 'SIGTERM') => server.child.kill(signal) && server.ended;
  return { ...server, url, tokens, stop, tenant: tenantOf(url, 'local', tokens.tenant) };
}

const canMount = spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'none', ROOT]).status === 0;

test.runIf(canMount)('a full disk answers 503, and the cell carries on when there is room', async () => {
  const box = sandbox();
  const disk = join(box.base, 'disk');
  mkdirSync(disk);
  const mounted = ['unshare', '-rm', 'sh', '-c', 'mount -t tmpfs -o size=24m none "$0" && exec "$@"', disk];
  const server = await up(box, disk, [...mounted, ...programIn(ROOT)]);
  const { tenant } = server;
  const first = await tenant.run(ECHO);
  const log = await tenant.log(first.jobs[0].id);
  const accepted = await tenant.submit(ECHO);

  // Only the server's own view of the files has that mount.
  const seen = `/proc/${server.child.pid}/root${disk}`;
  const fill = () =>
    spawnSync('dd', ['if=/dev/zero', `of=${seen}/filler`, 'bs=4k', 'oflag=append', 'conv=notrunc']);
  const alsoAccepted = [];
  const refusal = await until(() => {
    fill();
    return tenant.submit(ECHO).then(
      (event) => void alsoAccepted.push(event),
      (error) => error,
    );
  });
  expect(refusal).toMatchObject({ code: 'unavailable', message: expect.stringContaining('DiskFull') });
  await server.printed(/The disk that holds .* is full/);
  expect([log, await tenant.log(first.jobs[0].id)]).toEqual([expect.stringContaining('hello'), log]);

  rmSync(`${seen}/filler`);
  const later = await until(() => tenant.submit(ECHO).catch(() => undefined));
  for (const event of [accepted, ...alsoAccepted, later]) {
    const { runs } = await tenant.waitForEvent(event);
    expect((await tenant.waitForRun(runs[0])).state).toBe('completed');
  }
  expect((await tenant.run(ECHO)).conclusion).toBe('success');
  expect((await server.stop()).code).toBe(0);
});

test('an upgrade refuses a damaged folder, and survives a kill on either side of its switch', async () => {
  const box = sandbox();
  const [released, data] = [join(box.base, 'released'), join(box.base, 'data')];
  const old = await up(box, released, programIn(releaseFolder(RELEASES[1])));
  const run = await old.tenant.run(ECHO);
  await old.stop();
  const at = (file) => join(data, 'cell', file);
  const restore = (file = '') => cpSync(join(released, 'cell', file), at(file), { recursive: true });
  const expectWhole = async () => {
    const now = await up(box, data, programIn(ROOT));
    expect(now.tokens).toEqual(old.tokens);
    expect(await now.tenant.log(run.jobs[0].id)).toContain('hello');
    expect(['dynamodb', 'sqs-s3'].map(at).filter(existsSync)).toEqual([]);
    return now;
  };

  restore();
  for (const [file, named = file] of [['a.key'], ['dynamodb/CURRENT', 'dynamodb'], ['sqs-s3/fauxqs.db']]) {
    const intact = readFileSync(at(file));
    if (file === 'a.key') rmSync(at(file));
    else writeFileSync(at(file), intact.subarray(0, intact.length / 2));
    const { code, stderr } = await box.waggle(upOn(data));
    expect([code, stderr]).toEqual([2, expect.stringContaining(`damaged: ${at(named)} `)]);
    expect(stderr.trim().split('\n')).toHaveLength(1);
    writeFileSync(at(file), intact);
  }

  // The last refusal came half-way through the copy. That leaves what a kill before the switch does.
  expect(readdirSync(at('store'))).toContain('store.db');
  const upgraded = await expectWhole();
  expect((await upgraded.tenant.run(ECHO)).number).toBe(2);
  await upgraded.stop('SIGKILL');

  // A kill just after the switch leaves the old files, which must not be copied over what is newer.
  for (const folder of ['dynamodb', 'sqs-s3']) restore(folder);
  writeFileSync(at('a.port'), 'garbled');
  expect((await (await expectWhole()).tenant.run(ECHO)).number).toBe(3);
}, 300_000);

test('new tokens in place of lost ones leave the tenant and the pool as an admin has set them', async () => {
  const box = sandbox();
  const data = join(box.base, 'data');
  const before = await up(box, data, programIn(ROOT));
  const adminOf = ({ url, tokens }, cell) => new Client({ url, token: tokens.admin, cell });
  await adminOf(before).call(changeTenant, { name: 'local', cap: 7 });
  await adminOf(before, 'a').call(changePool, { name: 'local', reuse: false });
  await before.stop();

  const identity = JSON.parse(readFileSync(join(data, 'cell/identity.json'), 'utf8'));
  delete identity.checksums['tokens.json'];
  writeFileSync(join(data, 'cell/identity.json'), JSON.stringify(identity));
  rmSync(join(data, 'cell/tokens.json'));
  const after = await up(box, data, programIn(ROOT));
  expect(await adminOf(after).call(getTenant, { name: 'local' })).toMatchObject({ cap: 7 });
  expect((await adminOf(after, 'a').call(listPools, {})).pools).toMatchObject([
    { name: 'local', reuse: false },
  ]);
  expect((await after.tenant.run(ECHO)).conclusion).toBe('success');
});

test.runIf(canMount)('a start on a full disk says so, and leaves the folder whole', async () => {
  const box = sandbox();
  const [data, disk] = [join(box.base, 'data'), join(box.base, 'disk')];
  await (await startStack({ dataDir: data, functions: [] })).stop();
  mkdirSync(disk);
  const fill = `mount -t tmpfs -o size=8m none "$0" && cp -a '${data}/cell' "$0" && cat /dev/zero > "$0/filler"`;
  const script = `${fill} 2> /dev/null; "$@"; echo "exit $?"; rm "$0/filler"; exec "$@"`;
  const server = await up(box, disk, ['unshare', '-rm', 'sh', '-c', script, disk, ...programIn(ROOT)]);
  expect(server.output.stdout).toMatch(/^exit 2\n/);
  expect(server.output.stderr).toContain('waggle: the disk that holds the data folder is full');
});

/** Run by the release's own code. It dies with one message in flight and an upload open. */
const FILL_RELEASED = `
  import { writeSync } from 'node:fs';
  import * as s3 from '@aws-sdk/client-s3';
  import * as sqs from '@aws-sdk/client-sqs';
  import { startStack } from './local/stack.ts';
  const { clients } = await startStack({ dataDir: process.argv[1], functions: [] });
  const { QueueUrl } = await clients.sqs.send(new sqs.CreateQueueCommand({ QueueName: 'own' }));
  for (const [MessageBody, DelaySeconds] of [['first', 0], ['delayed', 900], ['second', 0]])
    await clients.sqs.send(new sqs.SendMessageCommand({ QueueUrl, MessageBody, DelaySeconds }));
  await clients.sqs.send(new sqs.ReceiveMessageCommand({ QueueUrl }));
  const place = { Bucket: 'waggle-a-cache', Key: 'a b/蜂' };
  const described = { ContentType: 'text/plain', ContentDisposition: 'attachment', Metadata: { format: '1' } };
  await clients.s3.send(new s3.PutObjectCommand({ ...place, ...described, Body: 'whole' }));
  const { UploadId } = await clients.s3.send(new s3.CreateMultipartUploadCommand({ ...place, ...described }));
  const { ETag } = await clients.s3.send(new s3.UploadPartCommand({ ...place, UploadId, PartNumber: 1, Body: 'part' }));
  writeSync(1, JSON.stringify({ QueueUrl, place, described, UploadId, ETag }));
  process.kill(process.pid, 'SIGKILL');`;

function fillReleased(dataDir) {
  const args = [
    '--import',
    './scripts/from-source.ts',
    '--input-type=module',
    '--eval',
    FILL_RELEASED,
    dataDir,
  ];
  return JSON.parse(
    spawnSync(process.execPath, args, { cwd: releaseFolder(RELEASES[1]), encoding: 'utf8' }).stdout,
  );
}

test("an upgrade refuses what the release's databases would drop in silence, until the user accepts the loss", async () => {
  const released = scratch();
  const { place } = fillReleased(released);
  const open = async (dataDir) => {
    const data = new DataFolder(dataDir);
    const storage = await openStorage({ folder: data.path, layout: data.open().layout });
    const object = storage.buckets.find({ bucket: place.Bucket, key: place.Key });
    await storage.close();
    return object;
  };
  const damagedCopy = (file, damage) => {
    const dataDir = scratch();
    cpSync(released, dataDir, { recursive: true, preserveTimestamps: true });
    const path = join(dataDir, 'cell', file);
    const bytes = damage(readFileSync(path));
    if (bytes) writeFileSync(path, bytes);
    else rmSync(path);
    return dataDir;
  };
  const tablesLog = readdirSync(join(released, 'cell/dynamodb')).find((name) => name.endsWith('.log'));
  // The half may fall between two records, and such a log cannot be told from a whole one.
  const { 'cut in half': _half, ...damages } = { ...DAMAGE, cut: (bytes) => bytes.subarray(0, -1) };

  for (const file of [`dynamodb/${tablesLog}`, 'sqs-s3/fauxqs.db-wal']) {
    for (const [how, damage] of Object.entries(damages)) {
      const dataDir = damagedCopy(file, damage);
      for (const start of ['first', 'second'])
        await expect(open(dataDir), `${file} ${how}, ${start} start`).rejects.toThrow(
          join(dataDir, 'cell', dirname(file)),
        );
    }
  }
  const cut = damagedCopy(`dynamodb/${tablesLog}`, damages.cut);
  writeFileSync(join(cut, 'cell/accept-loss'), '');
  expect(await open(cut)).toMatchObject({ bytes: 5 });

  // The first of these leaves LevelDB an empty log, as an upgrade that is interrupted does.
  for (const _ of ['first', 'second']) expect(await open(released)).toMatchObject({ bytes: 5 });
  new DatabaseSync(join(released, 'cell/sqs-s3/fauxqs.db')).exec("UPDATE s3_objects SET body = x'00'");
  await expect(open(released)).rejects.toThrow(`has garbled the object ${place.Bucket}/${place.Key}`);
});

test("an upgrade keeps messages in their order, objects' headers, and an upload that was open", async () => {
  const dataDir = scratch();
  const { QueueUrl, place, described, UploadId, ETag } = fillReleased(dataDir);
  const { clients, stop } = await startStack({ dataDir, functions: [] });
  onTestFinished(stop);

  const { Messages } = await clients.sqs.send(
    new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }),
  );
  expect(Messages.map(({ Body }) => Body)).toEqual(['first', 'second']);
  const depth = await clients.sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
  expect(depth.Attributes.ApproximateNumberOfMessagesDelayed).toBe('1');
  const read = async () => {
    const { Body, ...head } = await clients.s3.send(new GetObjectCommand(place));
    return { ...head, text: await Body.transformToString() };
  };
  expect(await read()).toMatchObject({ ...described, text: 'whole' });
  const MultipartUpload = { Parts: [{ PartNumber: 1, ETag }] };
  await clients.s3.send(new CompleteMultipartUploadCommand({ ...place, UploadId, MultipartUpload }));
  expect(await read()).toMatchObject({ ...described, text: 'part' });
});

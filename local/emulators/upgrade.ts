/**
 * Reads what release 0.1.0 stored: the tables in dynalite's LevelDB, and queues and objects in fauxqs's SQLite database.
 * It changes none of their content, so that release can still open the folder if this fails.
 */
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import * as z from 'zod';
import { damaged, isDamage, isDiskFull } from '../data/faults.ts';
import type { Losses } from '../data/losses.ts';
import type { Buckets, ObjectHeaders } from './buckets.ts';
import type { Queues } from './queues.ts';
import { settingsOf } from './sqs.ts';
import type { Tables } from './tables.ts';
import { checkLevelDbLogs, checkSqliteLog } from './upgrade-logs.ts';

const { createRequire } = process.getBuiltinModule('node:module');
// Native code, and so not in the bundle, which can load other files only this way.
const { ClassicLevel }: typeof import('classic-level') = createRequire(import.meta.url)('classic-level');

const Json = z.string().transform((text) => z.record(z.string(), z.unknown()).parse(JSON.parse(text)));
const Optional = z
  .string()
  .nullable()
  .transform((text) => text ?? undefined);

const QueueRow = z.object({ name: z.string(), attributes: Json });
const MessageRow = z.object({
  queue_name: z.string(),
  body: z.string(),
  message_attributes: Json,
  message_group_id: Optional,
  message_deduplication_id: Optional,
  delay_until: z.number().nullable(),
});
const Described = z.object({
  bucket: z.string(),
  key: z.string(),
  content_type: z.string(),
  content_disposition: Optional,
  metadata: Json,
});
const Body = z.instanceof(Uint8Array);
const ObjectRow = Described.extend({ body: Body, etag: z.string(), last_modified: z.iso.datetime() });
const UploadRow = Described.extend({ upload_id: z.string() });
const PartRow = UploadRow.extend({ part_number: z.number(), body: Body });

export async function copyFrom010(
  folder: string,
  to: { tables: Tables; queues: Queues; buckets: Buckets },
  losses: Losses,
): Promise<void> {
  await reading(join(folder, 'dynamodb'), async (path) => {
    await checkLevelDbLogs(path, losses);
    await copyTables(path, to.tables);
  });
  await reading(join(folder, 'sqs-s3', 'fauxqs.db'), async (path) => {
    checkSqliteLog(path, losses);
    using database = new DatabaseSync(path, { readOnly: true });
    const rows: Rows = (schema, from) =>
      Iterator.from(database.prepare(`SELECT * FROM ${from}`).iterate()).map((row) => schema.parse(row));
    copyQueues(rows, to.queues);
    await copyBuckets(rows, to.buckets, (problem) => losses.report(path, problem));
  });
}

type Rows = <Row>(schema: z.ZodType<Row>, from: string) => Iterable<Row>;

async function reading(path: string, copy: (path: string) => Promise<void>): Promise<void> {
  if (!existsSync(path)) throw damaged(path, 'is missing');
  await copy(path).catch((error: Error) => {
    if (isDamage(error) || isDiskFull(error)) throw error;
    const { message } = error.cause instanceof Error ? error.cause : error;
    // LevelDB writes as it opens, and has no code for this.
    if (message.includes('No space left')) throw Object.assign(error, { code: 'ENOSPC' });
    throw damaged(path, `cannot be read (${message.split('\n')[0]})`);
  });
}

/** The indexes are built anew, since a kill could leave that release's without an item's entry. */
async function copyTables(path: string, tables: Tables): Promise<void> {
  await using level = new ClassicLevel<string, object>(path, {
    valueEncoding: 'json',
    createIfMissing: false,
  });
  await level.open();
  const under = (prefix: string) => ({ gt: `${prefix}~`, lt: `${prefix}~\xff` });
  const descriptions = await level.iterator(under('table')).all();
  if (descriptions.length === 0) throw damaged(path, 'has lost its tables');
  for (const [key, description] of descriptions) {
    const TableName = key.slice('table~'.length);
    tables.define(TableName, description);
    for await (const Item of level.values(under(`item-${TableName}`)))
      tables.run('PutItem', { TableName, Item });
  }
}

function copyQueues(rows: Rows, queues: Queues): void {
  for (const { name, attributes } of rows(QueueRow, 'sqs_queues'))
    queues.create(name, settingsOf(attributes));
  for (const row of rows(MessageRow, 'sqs_messages ORDER BY rowid')) {
    queues.send(row.queue_name, [
      {
        body: row.body,
        attributes: row.message_attributes,
        group: row.message_group_id,
        deduplicationId: row.message_deduplication_id,
        delayedUntil: row.delay_until ?? 0,
      },
    ]);
  }
}

async function copyBuckets(rows: Rows, buckets: Buckets, onLoss: (problem: string) => void): Promise<void> {
  for (const { name } of rows(z.object({ name: z.string() }), 's3_buckets')) buckets.create(name);
  for (const { bucket, key, body, etag, last_modified, ...row } of rows(ObjectRow, 's3_objects')) {
    // The ETag of an object that came in parts has a dash, and is not the hash of its bytes.
    if (!etag.includes('-') && etag !== `"${hash('md5', body)}"`)
      onLoss(`has garbled the object ${bucket}/${key}`);
    else
      await buckets.put({ bucket, key }, [body], {
        headers: headersOf(row),
        modifiedAt: Date.parse(last_modified),
      });
  }
  for (const { bucket, key, upload_id, ...row } of rows(UploadRow, 's3_multipart_uploads'))
    buckets.beginUpload({ bucket, key }, headersOf(row), upload_id);
  for (const part of rows(PartRow, 's3_multipart_parts JOIN s3_multipart_uploads USING (upload_id)'))
    await buckets.putPart(part, part.upload_id, part.part_number, [part.body]);
}

function headersOf(row: Omit<z.infer<typeof Described>, 'bucket' | 'key'>): ObjectHeaders {
  const metadata = Object.entries(row.metadata).map(([name, value]) => [`x-amz-meta-${name}`, String(value)]);
  return {
    'content-type': row.content_type,
    ...(row.content_disposition && { 'content-disposition': row.content_disposition }),
    ...Object.fromEntries(metadata),
  };
}

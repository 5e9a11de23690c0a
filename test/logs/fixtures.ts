import { gzipSync } from 'node:zlib';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { countLines } from '../../protocol/ci/log-lines.ts';
import { LOG_STREAM } from '../../protocol/ci/logs.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { encodeRequest } from '../../protocol/client/client.ts';

export function packed(entries) {
  const json = Buffer.from(JSON.stringify(entries));
  return {
    lines: countLines(entries),
    bytes: json.length,
    gzip: gzipSync(json, { level: 1 }).toString('base64'),
  };
}

/** Plays a claimed job's runner. `said` holds each line that the cell has taken. */
export function writerOf({ lease }) {
  const said: string[] = [];
  let sequence = 0;
  async function send(entries, pack = false) {
    const chunk = { sequence: sequence++, ...(pack ? { packed: [packed(entries)] } : { entries }) };
    const reply = await lease.call(heartbeat, { chunk });
    for (const { text } of entries) for (const line of text.split('\n')) said.push(line);
    return reply;
  }
  return { said, send, say: (...texts: string[]) => send(texts.map((text) => ({ step: 0, at: 1, text }))) };
}

export async function textsOf(batches) {
  return (await Array.fromAsync<{ lines }>(batches)).flatMap(({ lines }) => lines.map(({ text }) => text));
}

/** The names of a job's objects, each after its epoch. */
export async function objectsOf({ clients, config }, job: string) {
  const { Contents = [] } = await clients.s3.send(new ListObjectsV2Command({ Bucket: config.buckets.logs }));
  return Contents.filter(({ Key }) => Key.includes(`/${job}/`)).map(({ Key }) =>
    Key.split('/').slice(-2).join('/'),
  );
}

export function openStream(url: string, input: object, init: RequestInit = {}) {
  return fetch(url + encodeRequest(LOG_STREAM, { attempt: 1, ...input }).target, init);
}

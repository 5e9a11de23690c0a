import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { STATUS } from '../../protocol/core/errors.ts';
import { assignmentOf, stepsOf } from './harness.ts';

export const HANG_UP = Symbol('the connection breaks');
export const refusal = (code) => ({ error: { code, message: `it is ${code}` } });

/**
 * A loopback server that speaks the runner's protocol, for faults that a real cell does not produce on
 * demand. A function in `script`, named for the last part of a path, answers in place of the default
 * unless it returns nothing.
 */
export async function scriptedCell(jobs, script = {}) {
  const calls = [];
  const waiting = jobs.map(({ steps = [{ run: 'true' }], snapshot, ...assignment }, index) => ({
    ...assignmentOf(stepsOf(steps), { snapshot }),
    job: `0123456789abcdef-${index}-0`,
    leaseToken: `lease-token-${index}`,
    ...assignment,
  }));
  let current = waiting[0];
  const defaults = {
    poll: () => ({ url: `${url}/queue`, headers: { 'x-signature': 'signed' }, body: '{}', validMs: 600_000 }),
    queue: () =>
      waiting.length > 0 ? { Messages: [{ Body: 'offer', ReceiptHandle: 'r' }] } : new Promise(() => {}),
    claim() {
      current = waiting.shift();
      return { claimed: true, assignment: current };
    },
    heartbeat: () => ({ pace: current.pace }),
    complete: () => ({}),
  };
  const of = (name) => calls.filter((call) => call.name === name);

  const server = createServer(async (request, response) => {
    const name = request.url.split('/').at(-1);
    const text = String(await buffer(request).catch(() => ''));
    const call = {
      name,
      body: text ? JSON.parse(text) : {},
      headers: request.headers,
      nth: of(name).length + 1,
    };
    calls.push(call);
    const reply = (await script[name]?.(call)) ?? (await defaults[name]());
    if (reply === HANG_UP) return void request.socket.destroy();
    response.writeHead(reply.error ? STATUS[reply.error.code] : 200, { 'content-type': 'application/json' });
    response.end(Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });

  /** The log as a cell would keep it: a repeat of a chunk is dropped. */
  function log() {
    const chunks = [];
    for (const { chunk } of calls.map(({ body }) => body).filter(({ chunk }) => chunk)) {
      const unpacked = chunk.packed?.map(({ gzip }) =>
        JSON.parse(String(gunzipSync(Buffer.from(gzip, 'base64')))),
      );
      for (const [n, entries] of (unpacked ?? [chunk.entries]).entries())
        chunks[chunk.sequence + n] ??= entries;
    }
    return Array.from(chunks)
      .flatMap((entries) => entries.map(({ text }) => text))
      .join('\n');
  }
  return { url, calls, of, log };
}

/** Destinations for hooks. Each is a server of the test's own, on loopback. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { addHook, listDeliveries } from '../../protocol/ci/hooks.ts';
import { until } from '../support/until.ts';

export const LOOPBACK = ['127.0.0.1/32'];

interface Received {
  id: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
  /** Such as `workflow_run.completed`. */
  what: string;
  response: ServerResponse;
}

/** `answer` gives a status, or nothing to leave the request open. It can be replaced. */
export async function destination(
  answer: (request: Received) => number | undefined = () => 200,
  host = '127.0.0.1',
) {
  const open = new Set<Received>();
  const server = createServer(async (request, response) => {
    const [{ headers, url: path }, body] = [request, await text(request)];
    const what = [headers['x-github-event'], JSON.parse(body).action].filter(Boolean).join('.');
    const received = { id: String(headers['x-github-delivery']), path, headers, body, what, response };
    self.received.push(received);
    open.add(received);
    self.mostOpen = Math.max(self.mostOpen, open.size);
    response.on('close', () => open.delete(received));
    const status = self.answer(received);
    if (status) reply(received, status);
  });
  function reply(received: Received, status: number) {
    open.delete(received);
    received.response.writeHead(status).end(`said ${status}`);
  }
  server.on('connection', () => self.connections++);
  await once(server.listen(0, host), 'listening');
  const { port } = server.address();
  const self = {
    port,
    url: `http://${host.includes(':') ? `[${host}]` : host}:${port}`,
    answer,
    received: [] as Received[],
    open,
    mostOpen: 0,
    connections: 0,
    ids: () => new Set(self.received.map(({ id }) => id)),
    /** Waits for that many different deliveries. */
    got: (count: number) =>
      until(
        () => self.ids().size,
        (size) => size >= count,
      ),
    /** Answers what is open, and all that follows. */
    recover() {
      self.answer = () => 200;
      for (const each of open) reply(each, 200);
    },
    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
  return self;
}

export async function subscribe({ client }, url: string, events = ['workflow_run'], rest = {}) {
  const { hook, secret } = await client.call(addHook, { url, events, ...rest });
  async function log() {
    const all = [];
    let after: string | undefined;
    do {
      const page = await client.call(listDeliveries, { hook: hook.id, limit: 100, after });
      all.push(...page.deliveries);
      after = page.next;
    } while (after);
    return all;
  }
  /** Waits until the log has `count` deliveries, all in that state. */
  const logged = (count: number, state: string) =>
    until(log, (all) => all.length === count && all.every((each) => each.state === state));
  return { ...hook, secret, log, logged };
}

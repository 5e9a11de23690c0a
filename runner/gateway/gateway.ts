// One job's server on loopback, which GitHub's cache and artifact clients take for GitHub's own services.
// It only translates. Steps can go round it, so every rule is the cell's.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { basename, dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Strings } from '../../protocol/core/names.ts';
import type { Answer, Entrance, Setting } from './services.ts';

const HOST = '127.0.0.1';
/** The clients give up on a socket that is silent for three minutes, and a large upload takes longer. */
const SIGN_OF_LIFE_MS = 60_000;

/** How actions that have a loopback of their own get here. Only on Linux. */
export interface Tunnel {
  /** The socket file to listen on, in place of a port. */
  socket: string;
  /** Returns the port that leads to it from their side. */
  open(closed: AbortSignal): Promise<number>;
}

/** It listens only once an action asks for its address, and loads its protocols only once one calls. */
export class Gateway {
  readonly token: string;
  readonly #setting: Setting;
  readonly #closed = new AbortController();
  readonly #servers = new AsyncDisposableStack();
  /** By the tunnel's socket. A job may have actions on the runner, in its container and in their own. */
  readonly #origins = new Map<string | undefined, Promise<string>>();

  constructor(setting: Setting) {
    this.#setting = setting;
    this.token = runtimeToken(setting.assignment);
  }

  /** For an action's process. As on GitHub, `run` steps get none of them. */
  async variables(tunnel?: Tunnel): Promise<Strings> {
    const listening = this.#origins.get(tunnel?.socket) ?? this.#listen(tunnel);
    this.#origins.set(tunnel?.socket, listening);
    const origin = await listening;
    return {
      ACTIONS_RUNTIME_TOKEN: this.token,
      ACTIONS_RESULTS_URL: `${origin}/`,
      ACTIONS_CACHE_URL: `${origin}/`,
      ACTIONS_CACHE_SERVICE_V2: 'true',
    };
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.allSettled(this.#origins.values());
    await this.#servers.disposeAsync();
  }

  async #listen(tunnel: Tunnel | undefined): Promise<string> {
    const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
    // A container may run as any user. The job's folder keeps out those of this machine.
    server.listen(
      tunnel ? { path: await this.#shorten(tunnel.socket), writableAll: true } : { port: 0, host: HOST },
    );
    this.#servers.defer(() => server.close().closeAllConnections());
    await once(server, 'listening');
    const address = server.address();
    const port = typeof address === 'object' ? address?.port : await tunnel?.open(this.#closed.signal);
    const entrance = { origin: `http://${HOST}:${port}`, tunnelled: tunnel !== undefined };
    let services: Promise<Answer> | undefined;
    server.on('request', (request, response) => {
      services ??= import('./services.ts').then(({ createServices }) =>
        createServices(this.#setting, entrance, this.#closed.signal),
      );
      services
        .then((answer) => this.#serve(answer, entrance, request, response))
        .catch(() => response.destroy());
    });
    return entrance.origin;
  }

  /** A socket's path may have only 107 bytes, so this one goes through an open descriptor of its folder. */
  async #shorten(socket: string): Promise<string> {
    const folder = this.#servers.use(await open(dirname(socket)));
    return `/proc/self/fd/${folder.fd}/${basename(socket)}`;
  }

  async #serve(
    answer: Answer,
    entrance: Entrance,
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const timer = setInterval(() => response.writeProcessing(), SIGN_OF_LIFE_MS);
    const reply = await answer(
      { request, url: new URL(entrance.origin + request.url) },
      this.#hasToken(request),
    ).finally(() => clearInterval(timer));
    if ('body' in reply) return pipeline(reply.body, response.writeHead(200, reply.headers));
    response.writeHead(reply.status, reply.json ? { 'content-type': 'application/json' } : {});
    response.end(reply.json && JSON.stringify(reply.json));
  }

  #hasToken({ headers }: IncomingMessage): boolean {
    const [given, wanted] = [Buffer.from(headers.authorization ?? ''), Buffer.from(`Bearer ${this.token}`)];
    return given.length === wanted.length && timingSafeEqual(given, wanted);
  }
}

/** The artifact client reads run and job from it as from a JWT. It is good for nothing but this gateway. */
function runtimeToken({ run, job }: Setting['assignment']): string {
  const parts = [{ typ: 'JWT', alg: 'HS256' }, { scp: `Actions.Results:${run}:${job}` }];
  return [...parts.map((part) => Buffer.from(JSON.stringify(part))), randomBytes(32)]
    .map((part) => part.toString('base64url'))
    .join('.');
}

// One job's server on loopback, which GitHub's cache and artifact clients take for GitHub's own services.
// It only translates. Steps can go round it, so every rule is the cell's.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { Strings } from '../../protocol/names.ts';
import type { Answer, Entrance, Setting } from './services.ts';

const HOST = '127.0.0.1';
/** The clients give up on a socket that is silent for three minutes, and a large upload takes longer. */
const SIGN_OF_LIFE_MS = 60_000;

/** How actions that have a loopback of their own get here. */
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
  readonly #server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 });
  #origin: Promise<string> | undefined;
  #services: Promise<Answer> | undefined;

  constructor(setting: Setting) {
    this.#setting = setting;
    this.token = runtimeToken(setting.assignment);
  }

  /** For an action's process. As on GitHub, `run` steps get none of them. */
  async variables(tunnel?: Tunnel): Promise<Strings> {
    this.#origin ??= this.#listen(tunnel);
    const origin = await this.#origin;
    return {
      ACTIONS_RUNTIME_TOKEN: this.token,
      ACTIONS_RESULTS_URL: `${origin}/`,
      ACTIONS_CACHE_URL: `${origin}/`,
      ACTIONS_CACHE_SERVICE_V2: 'true',
    };
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#origin?.catch(() => undefined);
    this.#server.close().closeAllConnections();
  }

  async #listen(tunnel: Tunnel | undefined): Promise<string> {
    const server = this.#server;
    // A container may run as any user. The job's folder keeps out those of this machine.
    server.listen(tunnel ? { path: tunnel.socket, writableAll: true } : { port: 0, host: HOST });
    await once(server, 'listening');
    const address = server.address();
    const port = typeof address === 'object' ? address?.port : await tunnel?.open(this.#closed.signal);
    const entrance = { origin: `http://${HOST}:${port}`, tunnelled: tunnel !== undefined };
    server.on('request', (request, response) => {
      this.#serve(entrance, request, response).catch(() => response.destroy());
    });
    return entrance.origin;
  }

  async #serve(entrance: Entrance, request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.#services ??= import('./services.ts').then(({ createServices }) =>
      createServices(this.#setting, entrance, this.#closed.signal),
    );
    const answer = await this.#services;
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

// One job's server on loopback, which GitHub's cache and artifact clients take for GitHub's own services.
// It only translates. Steps can go round it, so every rule is the cell's.
import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { Strings } from '../../protocol/names.ts';
import type { Answer, Setting } from './services.ts';

const HOST = '127.0.0.1';
/** The clients give up on a socket that is silent for three minutes, and a large upload takes longer. */
const SIGN_OF_LIFE_MS = 60_000;

/** It listens only once an action asks for its address, and loads its protocols only once one calls. */
export class Gateway {
  readonly token: string;
  readonly #setting: Setting;
  readonly #closed = new AbortController();
  #listening: Promise<{ server: Server; origin: string }> | undefined;
  #services: Promise<Answer> | undefined;

  constructor(setting: Setting) {
    this.#setting = setting;
    this.token = runtimeToken(setting.assignment);
  }

  /** For an action's process. As on GitHub, `run` steps get none of them. */
  async variables(): Promise<Strings> {
    this.#listening ??= this.#listen();
    const { origin } = await this.#listening;
    return {
      ACTIONS_RUNTIME_TOKEN: this.token,
      ACTIONS_RESULTS_URL: `${origin}/`,
      ACTIONS_CACHE_URL: `${origin}/`,
      ACTIONS_CACHE_SERVICE_V2: 'true',
    };
  }

  async close(): Promise<void> {
    this.#closed.abort();
    const server = (await this.#listening?.catch(() => undefined))?.server;
    server?.close().closeAllConnections();
  }

  async #listen(): Promise<{ server: Server; origin: string }> {
    const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }).listen(0, HOST);
    await once(server, 'listening');
    const address = server.address();
    const origin = `http://${HOST}:${typeof address === 'object' ? address?.port : ''}`;
    server.on('request', (request, response) => {
      this.#serve(origin, request, response).catch(() => response.destroy());
    });
    return { server, origin };
  }

  async #serve(origin: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    this.#services ??= import('./services.ts').then(({ createServices }) =>
      createServices(this.#setting, origin, this.#closed.signal),
    );
    const answer = await this.#services;
    const timer = setInterval(() => response.writeProcessing(), SIGN_OF_LIFE_MS);
    const reply = await answer(
      { request, url: new URL(origin + request.url) },
      this.#hasToken(request),
    ).finally(() => clearInterval(timer));
    if ('file' in reply) {
      response.writeHead(reply.status, { 'content-length': reply.bytes });
      return pipeline(createReadStream(reply.file, { highWaterMark: 1024 ** 2 }), response);
    }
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

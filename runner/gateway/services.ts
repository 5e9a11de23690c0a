// Routes a request to its protocol, and words a refusal as that protocol's clients expect it.
import { ApiError, type ErrorCode, messageOf, STATUS } from '../../protocol/core/errors.ts';
import type { Execution } from '../core/execution.ts';
import { artifactService } from './artifacts.ts';
import { BLOB_PATH, Blobs } from './blobs.ts';
import { CacheV1, V1_PATH } from './cache-v1.ts';
import { cacheService } from './cache-v2.ts';
import { CellLink } from './cell-link.ts';
import { cellArtifacts, cellCache, type Reach } from './cell-stores.ts';
import { FolderCache } from './folder-cache.ts';
import { type Exchange, type Method, type Reply, readJson } from './http.ts';
import { forLayoutOf } from './layout.ts';
import type { CacheStore } from './stores.ts';

export interface Setting extends Pick<Execution, 'assignment' | 'host'> {
  /** Where uploads wait. */
  scratch: string;
  warn(message: string): void;
}

export interface Entrance {
  origin: string;
  /** The actions are in a container. */
  tunnelled: boolean;
}

export type Answer = (exchange: Exchange, hasToken: boolean) => Promise<Reply>;

const TWIRP_PATH = '/twirp/github.actions.results.api.v1.';

const TWIRP_CODES: Record<ErrorCode, string> = {
  invalid: 'invalid_argument',
  unauthenticated: 'unauthenticated',
  forbidden: 'permission_denied',
  'not-found': 'not_found',
  conflict: 'already_exists',
  revoked: 'aborted',
  'too-large': 'resource_exhausted',
  'rate-limited': 'resource_exhausted',
  moved: 'unavailable',
  elsewhere: 'unavailable',
  internal: 'internal',
  unavailable: 'unavailable',
};

/** The gateway has already tried for as long as is sensible. After a 5xx the client would start over, five times. */
const FAILED_DEPENDENCY = 424;

export async function createServices(
  setting: Setting,
  { origin, tunnelled }: Entrance,
  closed: AbortSignal,
): Promise<Answer> {
  const { assignment, host, scratch, warn } = setting;
  const link = await CellLink.open(host, assignment.jobToken, closed);
  const blobs = new Blobs(origin);
  // A local cell's S3 is on the runner's loopback too.
  const reach: Reach = (url) => (tunnelled ? blobs.downloadUrl(() => link.download(url)) : url);
  const { github } = assignment.frame.contexts;
  const store = host.cacheDir ? new FolderCache(host.cacheDir, github, blobs) : cellCache(link, reach);
  const cache = missingOnFailure(forLayoutOf(host, store, closed), warn);
  const v1 = new CacheV1(cache, scratch);
  const methods = new Map([
    ...twirp('CacheService', cacheService(cache, blobs, scratch)),
    ...twirp(
      'ArtifactService',
      artifactService(cellArtifacts(link, reach), blobs, { scratch, run: assignment.run }),
    ),
  ]);

  const route: Answer = async (exchange, hasToken) => {
    const { request, url } = exchange;
    if (url.pathname === BLOB_PATH) return blobs.answer(exchange);
    if (!hasToken)
      throw new ApiError('unauthenticated', "send the job's ACTIONS_RUNTIME_TOKEN as a bearer token");
    if (url.pathname.startsWith(V1_PATH)) return v1.answer(exchange);
    const method = request.method === 'POST' && methods.get(url.pathname);
    if (!method) throw new ApiError('not-found', `the gateway has no ${request.method} ${url.pathname}`);
    return { status: 200, json: await method(await readJson(request)) };
  };

  return (exchange, hasToken) =>
    route(exchange, hasToken).catch((error: unknown) => {
      const { code, retryable } = error instanceof ApiError ? error : new ApiError('internal', '');
      const message = messageOf(error);
      // Azure's client would show only the status.
      if (exchange.url.pathname === BLOB_PATH && code !== 'forbidden') warn(`A transfer failed: ${message}`);
      const status = retryable ? FAILED_DEPENDENCY : STATUS[code];
      return { status, json: { code: TWIRP_CODES[code], msg: message, message } };
    });
}

function twirp(service: string, methods: Record<string, Method>): [string, Method][] {
  return Object.entries(methods).map(([name, method]) => [`${TWIRP_PATH}${service}/${name}`, method]);
}

/** A cache that is down is a cache that has nothing. */
function missingOnFailure(store: CacheStore, warn: Setting['warn']): CacheStore {
  return {
    lookUp: (query) =>
      store.lookUp(query).catch((error: unknown) => {
        warn(`The cache is not answering, which counts as a miss: ${messageOf(error)}`);
        return undefined;
      }),
    admit: (name, bytes) => store.admit(name, bytes),
    save: (name, archive) => store.save(name, archive),
  };
}

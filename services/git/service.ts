/** The git service: smart HTTP, SSH, Git LFS and the REST API, in front of a cell's repositories. */
import { addAbortListener, once, setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { GitStore } from '../../cells/git/store.ts';
import type { Cell } from '../../cells/platform/cell.ts';
import { CodeSearch } from '../../cells/search/instance/code-search.ts';
import { MINUTE_MS } from '../../protocol/core/time.ts';
import { ResponseCache } from './cache/response-cache.ts';
import { GitMetrics } from './core/metrics.ts';
import { STOPPING, Transport } from './core/transport.ts';
import { type HttpOptions, serveHttp } from './http/server.ts';
import { type Listeners, portOf } from './listeners.ts';
import { createGate } from './relay/gate.ts';
import { Locator } from './relay/locator.ts';
import { Peers } from './relay/peers.ts';
import { createRelay } from './relay/relay.ts';
import { createUploads } from './relay/uploads.ts';
import { localBackend } from './ssh/commands.ts';
import { hostKeyOf } from './ssh/host-key.ts';
import { serveSsh } from './ssh/server.ts';
import { runWorkers } from './workers/workers.ts';

export interface GitServiceOptions extends Pick<HttpOptions, 'guard'> {
  /** They are listening, and the service closes them. */
  listeners: Listeners;
  /** This instance's own. All that is in it can be made again. */
  cacheDir: string;
  /** Random, and the same for the whole deployment, for good: the SSH host key derives from it. */
  secret: Uint8Array;
  /** The URLs of the other cells' services. */
  peers?: () => string[];
}

export interface GitService {
  /** Where this instance is reached from its own machine. */
  url: string;
  sshPort: number;
  /** As in `known_hosts`, after the host's name. */
  hostKey: string;
  /** Takes no new requests, and lets those under way finish until `deadline` aborts. By default it waits for none. */
  stop(deadline?: AbortSignal): Promise<void>;
}

export async function startGitService(cell: Cell, options: GitServiceOptions): Promise<GitService> {
  const { listeners, cacheDir, secret, guard } = options;
  const peers = new Peers(cell, secret, options.peers ?? (() => []));
  const locator = new Locator(cell, peers);
  const ended = new AbortController();
  const gate = createGate(cell, peers, locator, ended.signal);
  const store = new GitStore(cell, join(cacheDir, 'repositories'), { gate });
  const responses = new ResponseCache(
    join(cacheDir, 'responses'),
    cell.settings.gitService.responseCacheBytes,
    cell.clock,
  );
  const metrics = new GitMetrics(cell.metrics);
  const { privateKey, publicKey: hostKey } = hostKeyOf(secret);
  const uploads = createUploads(cell, peers, locator);
  const search = new CodeSearch(cell, store, join(cacheDir, 'search'), (name) => metrics.count(name));
  const instance = { cell, store, search, responses, metrics, secret, hostKey, uploads };
  const [http, ssh] = [new Transport(instance, 'http'), new Transport(instance, 'ssh')];
  const local = localBackend(ssh);
  const relay = createRelay(cell, peers, locator, local);

  serveHttp(listeners.http.removeAllListeners('request'), http, { relay, guard });
  const drainSsh = serveSsh(listeners.ssh.removeAllListeners('connection'), ssh, {
    hostKey: privateKey,
    local,
    relay,
  });
  const working = new AbortController();
  const workers = runWorkers({ cell, store, signal: working.signal }, search);
  const publish = () => metrics.publish({ http: http.load, ssh: ssh.load });
  const upkeep = setInterval(() => {
    publish();
    responses.removeExpired();
  }, MINUTE_MS);

  async function stop(deadline: AbortSignal): Promise<void> {
    setMaxListeners(0, deadline);
    const closed = Promise.all([once(listeners.http.close(), 'close'), once(listeners.ssh.close(), 'close')]);
    addAbortListener(deadline, () => ended.abort(STOPPING));
    drainSsh(deadline);
    working.abort(STOPPING);
    await Promise.all([http.drain(deadline), ssh.drain(deadline)]);
    listeners.http.closeAllConnections();
    await closed;
    ended.abort(STOPPING);
    await workers;
    await search.close();
    await responses.close();
    await store.close();
    clearInterval(upkeep);
    publish();
  }

  let stopped: Promise<void> | undefined;
  return {
    url: `http://127.0.0.1:${portOf(listeners.http)}`,
    sshPort: portOf(listeners.ssh),
    hostKey,
    stop: (deadline = AbortSignal.abort()) => (stopped ??= stop(deadline)),
  };
}

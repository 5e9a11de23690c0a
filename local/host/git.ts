/** The git service of a local cell, in the cell's own process. */
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Server } from 'node:net';
import { join } from 'node:path';
import type { CellConfig } from '../../cells/platform/config/config.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { whyGitWillNotDo } from '../../services/git/git-version.ts';
import { createListeners, portOf } from '../../services/git/listeners.ts';
import { type GitService, startGitService } from '../../services/git/service.ts';
import { CannotStart } from '../core/cannot-start.ts';
import { readLastPort, writeLastPort } from '../core/last-port.ts';
import { isOwnRequest, LOOPBACK, listenOnLoopback } from '../core/loopback.ts';
import type { Cell } from './handlers.ts';
import { requireOpenSearch } from './opensearch.ts';

export interface GitOptions {
  /** The name in repositories' addresses, which must lead to 127.0.0.1. By default, that address. */
  host?: string;
  /** It takes exactly these. By default it takes those that it had, or else `usualPorts`, or else free ones. */
  httpPort?: number;
  sshPort?: number;
  usualPorts?: { http: number; ssh: number };
  /** The address of a cluster that is to hold the search index. */
  openSearch?: string;
  /** In a deployment, every cell has the addresses, the host key and the search engine of the first. */
  like?: LocalGit;
}

type GitConfig = NonNullable<CellConfig['git']>;
type Addresses = Pick<GitConfig, 'url' | 'sshHost' | 'serviceUrl'>;

export interface LocalGit extends Pick<GitService, 'url' | 'sshPort'> {
  /** What repositories' addresses begin with. `url` and `sshPort` are this cell's own. */
  addresses: Addresses;
  openSearch?: string;
  secret: Uint8Array;
  /** The URLs of all the deployment's services. They share the list. */
  services: string[];
  /** Absent if git is missing or too old. Every request is then refused with the reason. */
  service?: GitService;
  /** What the user should know. */
  warnings: string[];
}

interface Place {
  folder: string;
  letter: string;
  keyFile: string;
  cleanup: AsyncDisposableStack;
}

/** Takes the ports, which the cell's config needs. `start` then needs the cell. */
export async function prepareGit(
  options: GitOptions,
  { folder, letter, keyFile, cleanup }: Place,
): Promise<{ config: Omit<GitConfig, 'bucket'>; start(cell: Cell): Promise<LocalGit> }> {
  const { host = LOOPBACK, like, openSearch = like?.openSearch } = options;
  if (openSearch && !like) await requireOpenSearch(openSearch);
  const problem = await whyGitWillNotDo();
  const warnings = problem ? [`Git is not served: ${problem}. Everything else works.`] : [];
  const listeners = createListeners(problem);
  cleanup.defer(() => {
    listeners.http.close().closeAllConnections();
    listeners.ssh.close();
  });

  /** Remotes hold the port, so one that is taken today is still the first choice tomorrow. */
  async function bind(transport: 'http' | 'ssh', server: Server, chosen?: number): Promise<number> {
    const file = join(folder, `${letter}.git-${transport}.port`);
    const last = await readLastPort(file);
    await listenOnLoopback(server, chosen ?? (last || options.usualPorts?.[transport])).catch(
      (error: unknown) => {
        if (chosen !== undefined || !(error instanceof CannotStart)) throw error;
        return listenOnLoopback(server);
      },
    );
    const port = portOf(server);
    if (port === last) return port;
    if (!last || chosen !== undefined) await writeLastPort(file, port);
    else if (!like)
      warnings.push(
        `Port ${last} is in use, so Git over ${transport.toUpperCase()} is on ${port} this time.`,
      );
    return port;
  }
  const httpPort = await bind('http', listeners.http, options.httpPort);
  const sshPort = await bind('ssh', listeners.ssh, options.sshPort);
  const url = `http://${LOOPBACK}:${httpPort}`;
  const shared = like?.addresses ?? { url: `http://${host}:${httpPort}`, sshHost: `${host}:${sshPort}` };
  const addresses = { ...shared, serviceUrl: url };
  const services = like?.services ?? [];
  services.push(url);
  // The folder keeps the cell's key for good, and so this.
  const secret =
    like?.secret ?? hash('sha256', Buffer.concat([Buffer.from('git'), await readFile(keyFile)]), 'buffer');
  const local = { url, sshPort, addresses, openSearch, secret, services, warnings };

  async function start(cell: Cell): Promise<LocalGit> {
    if (problem) return local;
    const ownHost = new URL(addresses.url).host;
    const service = await startGitService(cell, {
      listeners,
      secret,
      peers: () => services.filter((peer) => peer !== url),
      cacheDir: join(folder, 'git-cache', letter),
      guard({ headers }) {
        if (!isOwnRequest(headers, ownHost))
          throw new ApiError(
            'forbidden',
            `this server answers only to ${ownHost} or localhost, and to no other site`,
          );
      },
    });
    cleanup.defer(() => service.stop());
    return { ...local, service };
  }
  return { config: { ...addresses, openSearch: openSearch ? { url: openSearch } : undefined }, start };
}

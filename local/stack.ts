/** A whole cell in this process: the real handlers and the real SDK, on emulators. */
import { createHash } from 'node:crypto';
import { CellConfig, type CellConfigInput } from '../cells/platform/config/config.ts';
import { keepHeapsSmall } from '../cells/platform/runtime/heap.ts';
import type { Send } from '../protocol/client/client.ts';
import type { Clients } from './emulators/clients.ts';
import { type Ground, type GroundOptions, prepareGround, secretsOf } from './ground.ts';
import type { GitOptions, LocalGit } from './host/git.ts';
import { lightFetch } from './host/light-fetch.ts';
import type { HostOptions } from './host/triggers.ts';

type SettingsInput = NonNullable<CellConfigInput['settings']>;

export interface CellOptions extends HostOptions, Pick<CellConfigInput, 'issuerUrl' | 'adminSignIn'> {
  /** Laid over `LOCAL_SETTINGS`. */
  settings?: SettingsInput;
  /** Whether it hosts repositories. */
  git?: true | GitOptions;
}

export type StackOptions = CellOptions & GroundOptions;

export interface Stack {
  url: string;
  adminToken: string;
  config: CellConfig;
  /** The host's own, which provision and poll. No function uses them. */
  clients: Clients;
  /** A throwaway cell on the emulators has a quicker way to it and to its signed URLs than the built-in one. */
  fetch?: Send;
  git?: LocalGit;
  stop(): Promise<void>;
}

/** Calls cost nothing here and somebody is usually watching. Leases stay long enough for a busy laptop. */
export const LOCAL_SETTINGS = {
  leaseMs: 20_000,
  heartbeatMs: 1000,
  flushMs: 100,
  watchedFlushMs: 100,
  // Over HTTP/1.1 a browser has six connections for all its tabs, and each stream holds one.
  streams: { perTenant: 4 },
  offerVisibilitySeconds: 2,
  spillAfterMs: 500,
  sweepSeconds: 1,
  followUpMs: 3000,
  cacheMs: 1000,
  indexLagMs: 0,
  settleMs: 10_000,
  removalQuietMs: 10_000,
  // An emulator that shares its cores with the jobs is often slow, and never for the breaker's reasons.
  breaker: { slowCallMs: 3000, openMs: 2000, rampMs: 3000 },
  gitService: { responseCacheBytes: 512 * 1024 ** 2 },
} satisfies SettingsInput;

/** Most of its runs are over in seconds, and every chunk of a log and every sweep takes a dozen calls of them. */
const THROWAWAY_SETTINGS = { flushMs: 250, watchedFlushMs: 250, sweepSeconds: 2 } satisfies SettingsInput;

/** One cell, with no router. */
export async function startStack(options: StackOptions = {}): Promise<Stack> {
  await using cleanup = new AsyncDisposableStack();
  const cell = await startCell(await prepareGround(options, cleanup), 'a', options);
  cleanup.defer(cell.stop);
  return { ...cell, stop: stopperOf(cleanup) };
}

/** Each cell has a table, buckets, queues, a key and an admin token of its own. */
export async function startCell(ground: Ground, letter: string, options: CellOptions): Promise<Stack> {
  const { backend, clients } = ground;
  const [{ provision, provisionGit }, { hostFunctions }] = await Promise.all([
    import('./host/provision.ts'),
    import('./host/triggers.ts'),
  ]);
  const { keyFile, adminToken } = secretsOf(ground, letter);
  const resources = await provision(clients, ground.cellPrefix + letter, backend.url);
  await using cleanup = new AsyncDisposableStack();
  const place = { folder: ground.folder, letter, keyFile, cleanup };
  const hosting =
    options.git &&
    (await (await import('./host/git.ts')).prepareGit(options.git === true ? {} : options.git, place));
  const config = CellConfig.parse({
    ...resources,
    git: hosting && { ...hosting.config, bucket: await provisionGit(clients, resources.name) },
    key: { file: keyFile },
    adminToken: hashed(adminToken),
    adminSignIn: options.adminSignIn,
    issuerUrl: options.issuerUrl,
    settings: {
      ...LOCAL_SETTINGS,
      ...(ground.throwaway && THROWAWAY_SETTINGS),
      ...options.settings,
      breaker: { ...LOCAL_SETTINGS.breaker, ...options.settings?.breaker },
      gitService: { ...LOCAL_SETTINGS.gitService, ...options.settings?.gitService },
    },
  });
  const { url, connect } = await hostFunctions({ options, config, ground, cleanup });
  const git = await hosting?.start(connect('git'));
  const fetch = ground.throwaway && backend.links ? lightFetch : undefined;
  if (!ground.throwaway) keepHeapsSmall();
  return { url, fetch, adminToken, config, clients, git, stop: stopperOf(cleanup) };
}

export function hashed(token: string): { sha256: string } {
  return { sha256: createHash('sha256').update(token).digest('hex') };
}

/** Takes over what `cleanup` holds. Stopping twice stops once. */
export function stopperOf(cleanup: AsyncDisposableStack): () => Promise<void> {
  const running = cleanup.move();
  let stopped: Promise<void> | undefined;
  return () => (stopped ??= running.disposeAsync());
}

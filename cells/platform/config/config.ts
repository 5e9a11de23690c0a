import * as z from 'zod';
import { CellName } from '../../../protocol/core/cells.ts';
import { Duration, TimerDuration } from '../../../protocol/core/durations.ts';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../protocol/core/time.ts';
import { AdminSignIn } from './admin-sign-in.ts';
import { DeploymentName } from './deployment.ts';
import { GitSettings } from './git.ts';
import { GitServiceSettings } from './git-service.ts';
import { BootConfig, ProvidersConfig } from './providers.ts';
import { SearchSettings } from './search.ts';
import { HookSettings } from './webhooks.ts';

/** The defaults suit a cell on AWS, where every call costs money. */
export const Settings = z.strictObject({
  leaseMs: TimerDuration.default(MINUTE_MS),
  heartbeatMs: TimerDuration.default(20 * SECOND_MS),
  /**
   * How long a runner may hold log output while nobody reads it, and while somebody does. It is what a machine
   * that vanishes takes with it, and so by default one heartbeat's worth.
   */
  flushMs: Duration.positive().default(20 * SECOND_MS),
  watchedFlushMs: Duration.positive().default(200),
  /** A viewer that streams a log holds a Lambda. Beyond these caps, viewers follow cached segments. */
  streams: z
    .strictObject({
      perJob: z.int().min(0).default(5),
      perTenant: z.int().min(0).max(200).default(20),
      pollMs: TimerDuration.default(100),
      /** Then the viewer reconnects. Lambda does not notice one that has left. */
      lastsMs: z.number().positive().max(MINUTE_MS).default(MINUTE_MS),
    })
    .prefault({}),
  /** How long a cancelled job may take over its `always()` steps. */
  cancelGraceMs: Duration.positive().default(5 * MINUTE_MS),
  queueTimeoutMs: Duration.positive().default(24 * HOUR_MS),
  /** A runner that takes an offer has this long to claim it before another runner sees it. */
  offerVisibilitySeconds: z.int().min(1).default(5),
  /** How long a job keeps to its closest pools before it also tries those with more labels. */
  spillAfterMs: Duration.default(3 * SECOND_MS),
  /** How long a launched machine has to ask for work. */
  bootTimeoutMs: Duration.positive().default(5 * MINUTE_MS),
  /** Whole seconds, since it is made of SQS delays. */
  sweepSeconds: z.int().min(1).max(60).default(5),
  /** How long a writer has to finish its follow-up before the sweeper does it. */
  followUpMs: Duration.positive().default(30 * SECOND_MS),
  /** How long a function trusts what it read about tokens, tenants, pools and the breaker. */
  cacheMs: Duration.positive().default(5 * SECOND_MS),
  /** How long the bytes of a removed cache entry or artifact stay. Longer than a download URL lasts. */
  downloadGraceMs: Duration.positive().default(20 * MINUTE_MS),
  /** What one tenant's artifacts may take in all. A further upload is refused. */
  tenantArtifactBytes: z
    .int()
    .min(0)
    .default(50 * 1024 ** 4),
  /** A tenant's runs that have not ended. Beyond this, new events are refused, and those already accepted wait. */
  tenantUnfinishedRuns: z.int().min(1).default(50_000),
  /** The repositories that a tenant has used in the last 30 days. A further name is refused. */
  tenantRepositories: z.int().min(1).default(10_000),
  /** A tenant's scopes that hold secrets or variables. A further one is refused. */
  tenantScopes: z.int().min(1).default(10_000),
  /** How long a removed tenant's name stays taken after the last deletion. Longer than a function or an upload URL lasts. */
  removalQuietMs: Duration.positive().default(20 * MINUTE_MS),
  /** How long a move gives the index to show the last runs and jobs of the old cell. */
  indexLagMs: Duration.default(2 * MINUTE_MS),
  /** The longest that a function takes a tenant for one that is not moving: 15 minutes with a sick table, and a call. */
  settleMs: Duration.positive().default(16 * MINUTE_MS),
  /** Events started for one repository in 10 seconds. The rest wait. */
  repositoryEventLimit: z.int().min(1).default(1500),
  /** What one caller may make on average. Ten seconds' calls may come at once, and further ones get a 429. */
  callsPerSecond: z
    .strictObject({
      /** A job's steps: the cache, artifacts, OIDC and the API. */
      job: z.int().min(1).default(50),
      /** A job's runner, which makes its calls one after another. */
      lease: z.int().min(1).default(100),
      /** A token with its sessions. It can submit events as fast as a tenant's are started. */
      token: z.int().min(1).default(300),
      /** All the runners that share a token. */
      pool: z.int().min(1).default(500),
      /** All the viewers of a job's log, behind the edge's cache. */
      permit: z.int().min(1).default(100),
    })
    .prefault({}),
  /** Check runs written for one installation in 10 seconds. GitHub allows 30 on each endpoint. */
  checkWriteLimit: z.int().min(1).default(25),
  gitService: GitServiceSettings.prefault({}),
  hooks: HookSettings.prefault({}),
  git: GitSettings.prefault({}),
  search: SearchSettings.prefault({}),
  breaker: z
    .strictObject({
      /** A table call that takes longer counts as a bad one. */
      slowCallMs: Duration.positive().default(500),
      /** The most messages that may wait for the orchestrator. */
      backlog: z.int().positive().default(5000),
      openMs: Duration.positive().default(10 * SECOND_MS),
      rampMs: Duration.positive().default(30 * SECOND_MS),
    })
    .prefault({}),
});
export type Settings = z.infer<typeof Settings>;

/** Where to learn the admin's token: its ARN in Secrets Manager, or off AWS, its SHA-256 in hex. */
export const AdminToken = z.union([
  z.strictObject({ secret: z.string().startsWith('arn:') }),
  z.strictObject({ sha256: z.string().regex(/^[0-9a-f]{64}$/) }),
]);
export type AdminToken = z.infer<typeof AdminToken>;

/** Where a cell's resources are. It holds no secret. */
export const CellConfig = z.strictObject({
  name: CellName,
  deployment: DeploymentName.optional(),
  table: z.string(),
  buckets: z.object({ runs: z.string(), logs: z.string(), cache: z.string() }),
  /** A queue's URL is this and its name in the topology. It ends with the deployment's name, if there is one. */
  queueUrlPrefix: z.string().regex(/[/-]$/),
  /** What wraps the keys that secrets are encrypted with. A key file holds 32 random bytes. */
  key: z.union([z.strictObject({ kms: z.string() }), z.strictObject({ file: z.string() })]),
  /** A function that serves no admin's route is not told. */
  adminToken: AdminToken.optional(),
  /** For a cell with no router. */
  adminSignIn: AdminSignIn.optional(),
  /** A tenant's OIDC issuer is this and `/oidc/<tenant>`. By default, the address at which it was created. */
  issuerUrl: z.url().optional(),
  /** What can make machines for its pools. */
  providers: ProvidersConfig.default({}),
  boot: BootConfig.optional(),
  /** The origin of the cell's edge, which serves the dashboard and streams logs. */
  dashboardUrl: z.url().optional(),
  /** A request that has it came through the edge, whose word for the caller's address is then taken. */
  edgeKey: z.string().min(1).optional(),
  /** Absent in a cell that hosts no repositories. In its addresses, `{tenant}` stands for a tenant's name. */
  git: z
    .strictObject({
      bucket: z.string(),
      url: z.string(),
      sshHost: z.string(),
      /** This cell's own service, where `url` may lead to another's. */
      serviceUrl: z.url().optional(),
      /** The cluster that holds the search index, in place of the embedded engine. Amazon's takes only signed calls. */
      openSearch: z.strictObject({ url: z.url(), signed: z.boolean().optional() }).optional(),
    })
    .optional(),
  settings: Settings.prefault({}),
});
export type CellConfig = z.infer<typeof CellConfig>;
export type CellConfigInput = z.input<typeof CellConfig>;

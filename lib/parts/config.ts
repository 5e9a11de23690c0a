/** What a platform team writes down, and every mistake in it that can be found without an account. */

import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import * as z from 'zod';
import { CellConfig, Settings } from '../../cells/platform/config/config.ts';
import { DeploymentName } from '../../cells/platform/config/deployment.ts';
import { PoolOrder } from '../../protocol/ci/pools.ts';
import { inPlainWords } from '../../protocol/core/plain-words.ts';
import { CellAddress, RouterSettings } from '../../router/config.ts';
import { unknownName } from '../../workflow/core/unknown-names.ts';
import { AdminSignInOptions } from './admin-sign-in.ts';
import { GitOptions, gitConflicts, SharedGit } from './git-options.ts';
import { CertificateArn, liesOutside, matching } from './ids.ts';
import { ProviderOptions } from './provider-options.ts';

const Account = z
  .string('an account id is 12 digits, in quotes')
  .pipe(matching(/^\d{12}$/, 'an account id is 12 digits'));
const Region = matching(/^[a-z]{2,4}(-[a-z]+)+-\d+$/, 'a Region is written like eu-west-1');

const RETENTIONS = Object.values(RetentionDays).filter((days) => typeof days === 'number');

const Domain = z.strictObject({
  name: z
    .string()
    .regex(/^([a-z0-9-]+\.)+[a-z]{2,}$/, 'a domain is a lower-case host name, like ci.example.com'),
  /** An ACM certificate for the name, in the stack's account and Region. */
  certificateArn: CertificateArn,
  /** A Route 53 zone in the stack's account. Without it, point the name at the output `DomainTarget`. */
  hostedZoneId: z.string().min(1).optional(),
});
export type Domain = z.infer<typeof Domain>;

/** CloudFront's. Without a zone, point the name at the output `DashboardTarget`. */
const DashboardDomain = Domain.refine(
  ({ certificateArn }) => !liesOutside(certificateArn, { region: 'us-east-1' }),
  {
    error: 'CloudFront takes certificates only from us-east-1',
    path: ['certificateArn'],
  },
);

const NO_DASHBOARD = { error: 'with cloudFront off there is no dashboard', path: ['dashboardDomain'] };
const canServeDomain = (stack: { cloudFront: boolean; dashboardDomain?: Domain }) =>
  stack.cloudFront || !stack.dashboardDomain;

/** What the router and a cell both take. */
const Operation = z.strictObject({
  /** Lambda's concurrency quota in the account and Region. `waggle preflight` shows it. @default unknown: nothing is reserved */
  lambdaQuota: z.int().min(10).optional(),
  /** False leaves out the dashboard, for an account that may not use CloudFront yet. @default true */
  cloudFront: z.boolean().default(true),
  /** Subscribed to the alarms' topic. Each must confirm. @default [] */
  alarmEmails: z.array(z.email()).default([]),
  /** For CloudWatch. Jobs' logs are in S3. @default 30 */
  logRetentionDays: z
    .literal(RETENTIONS, `CloudWatch keeps logs for one of ${RETENTIONS.join(', ')} days`)
    .default(30),
  /** Whether tables, buckets, keys and logs outlast their stack. @default true */
  retainData: z.boolean().default(true),
});

const Bundled = {
  /** A folder with a `<function>/index.mjs` for each function, the dashboard in `../web` and the git service in `../services`. @default the package's own */
  bundles: z.string().optional(),
};

const Restored = {
  /** A table that point-in-time recovery has made, to use in place of the stack's own. @default the stack's own */
  restoredTable: matching(/^[\w.-]{3,255}$/, "it must be a table's name, and not its ARN").optional(),
};

const CellChoices = Operation.extend({
  ...Restored,
  /** Unique in the deployment. It names the stack and the queues. */
  name: CellConfig.shape.name.refine((name) => name !== 'router', 'the router has that name'),
  /** @default API Gateway's own address */
  domain: Domain.optional(),
  /** @default CloudFront's own address */
  dashboardDomain: DashboardDomain.optional(),
  /** Leases, time-outs and limits. */
  settings: Settings.prefault({})
    .refine(({ heartbeatMs, leaseMs }) => heartbeatMs < leaseMs, {
      error: 'a lease would lapse between two heartbeats',
      path: ['leaseMs'],
    })
    .refine(({ hooks }) => hooks.timeoutMs <= 30_000, {
      error: 'an attempt of over 30 s could outlast the function that makes it',
      path: ['hooks', 'timeoutMs'],
    }),
  /** The alarm fires when more than one job in twenty waits longer for a runner. @default 120 */
  queueTimeSeconds: z.number().positive().default(120),
  /** Where its pools may launch machines. @default nowhere: runners are started by hand */
  providers: ProviderOptions.optional(),
  /** Pools that are kept as written here. One that leaves the list is removed. @default only those of `waggle pool add` */
  pools: z.array(PoolOrder).optional(),
  /** Adds the git service. @default the cell hosts no repositories */
  git: GitOptions.optional(),
  /** How long the canary's job may take. @default 60 */
  canarySeconds: z.number().positive().max(120).default(60),
});

const Member = {
  ...Bundled,
  /** The deployment's name, which goes before that of everything in the account. @default none */
  deployment: DeploymentName.optional(),
};

/** OpenSearch's names are the shortest, with 28 characters. */
const MOST_NAME_CHARACTERS = 20;

export const CellOptions = CellChoices.extend({
  ...Member,
  /** How many cells share `lambdaQuota`, this one included. @default 1 */
  cellsInRegion: z.int().min(1).default(1),
  /** The router's account, if it is another. The router may then read this cell's admin token. */
  routerAccount: Account.optional(),
  /** The base of the tenants' OIDC issuers, which trust policies name. @default the router's URL, or else the cell's */
  issuerUrl: CellConfig.shape.issuerUrl,
  /** For a cell with no router: how platform admins sign in as people. @default only with the shared token */
  adminSignIn: AdminSignInOptions.optional(),
  /** For one of several cells with `git`. @default it has a host key of its own, and every name under the domain */
  sharedGit: SharedGit.optional(),
})
  .refine(({ name, deployment = '' }) => name.length + deployment.length <= MOST_NAME_CHARACTERS, {
    error: `a cell's name and its deployment's may have ${MOST_NAME_CHARACTERS} characters together`,
    path: ['name'],
  })
  .refine(canServeDomain, NO_DASHBOARD);
export type CellProps = z.input<typeof CellOptions>;
export type CellOptions = z.output<typeof CellOptions>;

const RouterChoices = Operation.extend({
  ...Restored,
  /** It is also every tenant's OIDC issuer, which then survives a move. @default API Gateway's own address */
  domain: Domain.optional(),
  /** @default CloudFront's own address */
  dashboardDomain: DashboardDomain.optional(),
  /** How platform admins sign in as people. @default only with the shared token */
  adminSignIn: AdminSignInOptions.optional(),
  settings: RouterSettings.prefault({}),
});

export const RouterOptions = RouterChoices.extend(Member).refine(canServeDomain, NO_DASHBOARD);
export type RouterOptions = z.output<typeof RouterOptions>;

const Place = {
  /** @default that of the credentials that deploy */
  account: Account.optional(),
  /** @default that of the credentials that deploy */
  region: Region.optional(),
};

const CellEntry = CellChoices.extend({
  ...Place,
  /** Waves deploy in rising order. @default by position in the list: one cell, then two, then four... */
  wave: z.int().min(1).optional(),
  /** What the router places tenants by. */
  capacity: CellAddress.shape.capacity,
  /** Only these tenants live in the cell. @default any tenant */
  dedicatedTo: CellAddress.shape.dedicatedTo,
});
export type CellEntry = z.output<typeof CellEntry>;

const RouterEntry = RouterChoices.extend(Place);

const Whole = {
  ...Bundled,
  /** Such as `staging`, to share an account and Region with another deployment. It cannot be changed later. @default none */
  name: DeploymentName.optional(),
};

const Entries = z.strictObject({
  ...Whole,
  router: RouterEntry,
  cells: z.array(CellEntry).min(1, 'list at least one cell').max(100, 'one router takes 100 cells'),
});
export type Deployment = z.output<typeof Entries>;

const Inherited = Operation.extend(Place);

/** Options at the top are the defaults of the router and of each cell. */
export type DeploymentConfig = z.input<typeof Inherited> &
  Omit<z.input<typeof Entries>, 'router'> & { router?: z.input<typeof RouterEntry> };

export function checked<Schema extends z.ZodType>(
  what: string,
  schema: Schema,
  value: unknown,
): z.output<Schema> {
  const result = schema.safeParse(value, {
    error: (issue) => unknownName(issue) ?? wrongType(issue) ?? inPlainWords(issue),
  });
  if (result.success) return result.data;
  throw new ConfigError(
    listed(
      what,
      result.error.issues.map(({ path, message }) =>
        path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message,
      ),
    ),
  );
}

const TYPES = new Map(
  Object.entries({
    string: 'text, in quotes',
    number: 'a number',
    int: 'a whole number',
    boolean: 'true or false',
    array: 'a list, in [ ]',
    object: 'an object, in { }',
  }),
);

function wrongType(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'invalid_type') return undefined;
  const type = TYPES.get(issue.expected);
  return issue.input === undefined ? 'it is missing' : type && `it must be ${type}`;
}

function listed(what: string, mistakes: string[]): string {
  return `${what} is wrong:\n✖ ${mistakes.join('\n✖ ')}`;
}

export class ConfigError extends Error {
  override readonly name = 'ConfigError';
}

export function readDeployment(config: DeploymentConfig): Deployment {
  const what = "Waggle's deployment config";
  const Entry = z.looseObject({});
  const misplaced = z.never('a domain belongs to one stack: put it in "router" or in a cell').optional();
  const Outline = Inherited.extend({
    ...Whole,
    router: Entry.default({}),
    cells: z.array(Entry),
    domain: misplaced,
    dashboardDomain: misplaced,
    restoredTable: z.never('put it in the cell or the router whose table was restored').optional(),
    git: z.never('put it in each cell that is to host repositories').optional(),
  });
  const { router, cells, bundles, name, ...inherited } = checked(what, Outline, config);
  const entries = {
    bundles,
    name,
    router: { ...inherited, ...router },
    cells: cells.map((cell) => ({ ...inherited, ...cell })),
  };
  const deployment = checked(what, Entries, entries);
  const found = [...conflicts(deployment), ...gitConflicts(deployment.router, deployment.cells)];
  if (found.length > 0) throw new ConfigError(listed(what, found));
  return deployment;
}

export function placeOf({ account, region }: { account?: string; region?: string }): string {
  return `${account ?? 'the default account'} in ${region ?? 'the default Region'}`;
}

function* conflicts({ router, cells }: Deployment): Generator<string> {
  const stacks = [{ ...router, name: 'router' }, ...cells];
  const claims = [
    ...cells.map(({ name }) => `the name "${name}"`),
    ...stacks
      .flatMap(({ domain, dashboardDomain }) => [domain, dashboardDomain])
      .flatMap((domain) => (domain ? [`the domain ${domain.name}`] : [])),
  ];
  for (const claim of new Set(claims.filter((claim, index) => claims.indexOf(claim) < index))) {
    yield `${claim} is used twice`;
  }

  const places = new Set(stacks.map(placeOf));
  for (const place of places) {
    const there = stacks.filter((stack) => placeOf(stack) === place);
    const quotas = new Set(there.map(({ lambdaQuota }) => lambdaQuota ?? 'none'));
    if (quotas.size > 1) yield `${place} has one lambdaQuota, not ${[...quotas].join(' and ')}`;
  }
  for (const { name, account, region, domain, dashboardDomain } of stacks) {
    if (places.size > 1 && !(account && region)) {
      yield `"${name}" needs an account and a region, since the stacks are not all in one place`;
    }
    if (domain && liesOutside(domain.certificateArn, { account, region })) {
      yield `the certificate of ${domain.name} must be in ${placeOf({ account, region })}`;
    }
    if (dashboardDomain && liesOutside(dashboardDomain.certificateArn, { account })) {
      yield `the certificate of ${dashboardDomain.name} must be in the account ${account}`;
    }
  }
}

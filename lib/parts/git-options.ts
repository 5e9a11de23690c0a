/** The `git` of a cell in the deployment config, and the mistakes that only several cells together can make. */
import { Token } from 'aws-cdk-lib';
import * as z from 'zod';
import type { Settings } from '../../cells/platform/config/config.ts';
import { CertificateArn, liesOutside, matching, resourceId, resourceIds } from './ids.ts';
import { Image } from './provider-options.ts';

/** Node 24.21.0 with git 2.39 and curl, for arm64 among others. The digest is from docker-library/repo-info. */
const NODE_IMAGE =
  'public.ecr.aws/docker/library/node:24-bookworm@sha256:3d27e5c11e5786e309ec3e03f93ae536eb36e6e5eb3714d5eb3300a36157add0';

/** Leaves room for a tenant's name in the 253 characters of a host name. */
const MAX_DOMAIN = 200;

const InstanceType = z
  .string()
  .regex(/^[a-z0-9-]+\.[a-z0-9]+\.search$/, 'an instance type is written like r7g.large.search');

const OpenSearchOptions = z.strictObject({
  /** The data nodes, half of them in each of two zones. @default 2 */
  nodes: z.int().min(2).max(80).multipleOf(2, 'two zones need an even number of nodes').default(2),
  /** Of the data nodes. It must take EBS volumes. @default r7g.large.search */
  instanceType: InstanceType.default('r7g.large.search'),
  /** Of each data node. The index is kept twice. @default 100 */
  diskGb: z.int().min(10).default(100),
  /** Of the three nodes that manage the cluster. @default m7g.large.search */
  managerType: InstanceType.default('m7g.large.search'),
});
export type OpenSearchOptions = z.output<typeof OpenSearchOptions>;

export const GitOptions = z.strictObject({
  /** Tenant acme is at `acme.DOMAIN`. It is part of every repository's address, and the same in every cell. */
  domain: z
    .string()
    .max(MAX_DOMAIN)
    .regex(/^([a-z0-9-]+\.)+[a-z]{2,}$/, 'a domain is a lower-case host name, like git.example.com'),
  /** The public Route 53 zone that holds the domain, in the router's account. */
  hostedZoneId: matching(/^Z[0-9A-Z]{1,31}$/, "a zone's id is written like Z0123456789ABCDEFGHIJ"),
  /** For `*.DOMAIN` and `*.cells.DOMAIN`, in the cell's account and Region. @default one is made, if the zone is in that account */
  certificateArn: CertificateArn.optional(),
  /** Their number follows the load. @default from 2 to 10 */
  tasks: z
    .strictObject({
      min: z.int().min(2, 'with fewer than 2 tasks, the loss of one would stop the service').default(2),
      max: z.int().max(500).optional(),
    })
    .refine(({ min, max = min }) => min <= max, 'max is below min')
    .transform(({ min, max = Math.max(min, 10) }) => ({ min, max }))
    .prefault({}),
  /** Of each task, which has 4 GB of memory for each. @default 0.5 */
  cpus: z.literal([0.5, 1, 2, 4, 8, 16], 'Fargate has 0.5, 1, 2, 4, 8 or 16').default(0.5),
  /** Each task's cache of repositories. @default 50 */
  diskGb: z.int().min(21).max(200).default(50),
  /** For arm64, with Node 24, git, bash, curl and a user `node`. @default Docker's own image of Node, by its digest */
  image: Image.default(NODE_IMAGE),
  /** Public subnets, each in another zone. @default a VPC of its own, with no NAT gateway */
  network: z
    .strictObject({
      vpcId: resourceId('vpc'),
      subnetIds: resourceIds('subnet', { min: 2, max: 6, tooFew: 'the service needs subnets in two zones' }),
      /** The tasks are in these besides their own. @default none */
      securityGroupIds: resourceIds('sg', { min: 0, max: 4 }).optional(),
    })
    .optional(),
  /** Keeps the search index in a domain of Amazon OpenSearch Service. `{}` will do. @default the embedded engine */
  openSearch: OpenSearchOptions.optional(),
});
export type GitOptions = z.output<typeof GitOptions>;

/** What a cell's git service has in common with those of the deployment's other cells. */
export const SharedGit = z.strictObject({
  /** The secret that the SSH host key derives from. */
  secretArn: z.string(),
  /** The names of the other cells that have `git`. */
  peers: z.array(z.string()),
  /** The role that writes this cell's DNS record, if the zone is in another account. */
  zoneRoleArn: z.string().optional(),
});
export type SharedGit = z.output<typeof SharedGit>;

interface Stack {
  name: string;
  account?: string;
  region?: string;
  domain?: { name: string };
  dashboardDomain?: { name: string };
  git?: GitOptions;
}

interface Cell extends Stack {
  settings: Settings;
}

/** Of a task's disk, besides its caches: the image, and the pushes that are under way. */
const SPARE_GB = 6;

export function* gitConflicts(router: Omit<Stack, 'name'>, cells: Cell[]): Generator<string> {
  const hosts = cells.flatMap(({ git, ...cell }) => (git ? [{ ...cell, git }] : []));
  const [first] = hosts;
  if (!first) return;
  if (cells.some(({ name }) => name === 'git'))
    yield 'no cell can be called "git": the stack waggle-git has that name';

  for (const { name, account, region, git, settings } of hosts) {
    for (const option of ['domain', 'hostedZoneId'] as const) {
      const values = [git[option], first.git[option]];
      if (values[0] !== values[1] && !values.some(Token.isUnresolved)) {
        yield `"${name}" and "${first.name}" need the same git.${option}, since a repository keeps its address when its tenant moves`;
      }
    }
    if (liesOutside(git.certificateArn, { account, region })) {
      yield `the git.certificateArn of "${name}" must be in that cell's account and Region`;
    }
    const cacheBytes =
      settings.git.cacheBytes + settings.gitService.responseCacheBytes + settings.search.cacheBytes;
    const neededGb = Math.ceil(cacheBytes / 2 ** 30) + SPARE_GB;
    if (git.diskGb < neededGb) yield `the caches of "${name}" need a git.diskGb of ${neededGb} or more`;
    if (!git.certificateArn && account !== router.account) {
      yield `"${name}" needs a git.certificateArn: CloudFormation cannot validate one in a zone of another account`;
    }
  }
  for (const domain of [router, ...cells].flatMap((stack) => [stack.domain, stack.dashboardDomain])) {
    if (domain?.name.endsWith(`.${first.git.domain}`)) {
      yield `${domain.name} lies under git.domain, whose names are the tenants'. Give Git a domain of its own, like git.${first.git.domain}`;
    }
  }
}

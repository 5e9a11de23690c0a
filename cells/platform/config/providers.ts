/** Where a cell's providers start their machines. The CDK construct writes it, and it holds no secret. */
import * as z from 'zod';

const BootFile = z.strictObject({ key: z.string(), sha256: z.string().regex(/^[0-9a-f]{64}$/) });
export type BootFile = z.infer<typeof BootFile>;

const byArchitecture = <Schema extends z.ZodType>(each: Schema) => z.strictObject({ x64: each, arm64: each });

/** What a machine fetches from S3 as it boots, and where it then asks for its job. */
export const BootConfig = z.strictObject({
  cellUrl: z.string(),
  bucket: z.string(),
  runner: BootFile,
  npm: BootFile,
  node: byArchitecture(BootFile),
});
export type BootConfig = z.infer<typeof BootConfig>;

/** What AWS lets a new account launch in a second, in each Region. */
export const LAUNCHES_PER_SECOND = { ec2: 2, fargate: 20 };

const Shared = z.strictObject({
  subnets: z.array(z.string()).min(1),
  /** This cell's share of the account's rate. */
  launchesPerSecond: z.number().positive(),
});

export const Ec2Config = Shared.extend({
  templates: byArchitecture(z.strictObject({ id: z.string(), version: z.string() })),
  /** Where an instance learns of a spot notice. */
  metadataUrl: z.url(),
});
export type Ec2Config = z.infer<typeof Ec2Config>;

/** The name of the one container of a task. */
export const CONTAINER = 'runner';

export const FargateConfig = Shared.extend({
  cluster: z.string(),
  taskDefinitions: byArchitecture(z.string()),
  securityGroups: z.array(z.string()).min(1),
  publicIp: z.boolean(),
});
export type FargateConfig = z.infer<typeof FargateConfig>;

export const ProvidersConfig = z.strictObject({
  ec2: Ec2Config.optional(),
  fargate: FargateConfig.optional(),
});
export type ProvidersConfig = z.infer<typeof ProvidersConfig>;

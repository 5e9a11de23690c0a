/** What a pool asks of each provider. */
import * as z from 'zod';

/** `spot` falls back to on-demand when there is no spot capacity. */
const Market = z.enum(['spot', 'on-demand']);
export type Market = z.infer<typeof Market>;

const Architecture = z.enum(['x64', 'arm64']);
export type Architecture = z.infer<typeof Architecture>;

/** Graviton's families have a `g` straight after the generation, as in m7g and c7gn. */
const ARM = /^(a1\.|[a-z]+\d+g|[a-z0-9]+-gb\d)/;

export function architectureOf(instanceTypes: string[]): Architecture {
  return instanceTypes.some((type) => ARM.test(type)) ? 'arm64' : 'x64';
}

const InstanceType = z
  .string()
  .regex(/^[a-z0-9-]{1,24}\.[a-z0-9-]{1,24}$/, 'an instance type is written like m7g.large');

export const Ec2Provision = z.strictObject({
  provider: z.literal('ec2'),
  /** Instance types, best first. */
  size: z
    .array(InstanceType)
    .min(1)
    .max(20)
    .refine((types) => new Set(types).size === types.length, 'an instance type is named twice')
    .refine(
      (types) => types.every((type) => architectureOf([type]) === architectureOf(types)),
      'the instance types must be all x64 or all Arm',
    ),
  market: Market.default('spot'),
});
export type Ec2Provision = z.infer<typeof Ec2Provision>;

/** For each number of CPUs, the memory that Fargate offers, in GB. */
const FARGATE_MEMORY = new Map([
  [0.25, { least: 1, most: 2, step: 1 }],
  [0.5, { least: 1, most: 4, step: 1 }],
  [1, { least: 2, most: 8, step: 1 }],
  [2, { least: 4, most: 16, step: 1 }],
  [4, { least: 8, most: 30, step: 1 }],
  [8, { least: 16, most: 60, step: 4 }],
  [16, { least: 32, most: 120, step: 8 }],
]);

const FargateSize = z
  .strictObject({ cpus: z.number(), memoryGb: z.number() })
  .superRefine(({ cpus, memoryGb }, context) => {
    const memory = FARGATE_MEMORY.get(cpus);
    if (!memory)
      return context.addIssue(`a Fargate task has one of ${[...FARGATE_MEMORY.keys()].join(', ')} CPUs`);
    const { least, most, step } = memory;
    if (memoryGb < least || memoryGb > most || memoryGb % step !== 0) {
      context.addIssue(`with ${cpus} CPUs, a Fargate task has ${least} to ${most} GB, in steps of ${step}`);
    }
  });

export const FargateProvision = z.strictObject({
  provider: z.literal('fargate'),
  size: FargateSize,
  architecture: Architecture.default('x64'),
  market: Market.default('on-demand'),
});
export type FargateProvision = z.infer<typeof FargateProvision>;

const LocalProvision = z.strictObject({ provider: z.literal('local') });

export const Provision = z.discriminatedUnion('provider', [Ec2Provision, FargateProvision, LocalProvision]);
export type Provision = z.infer<typeof Provision>;

export type ProviderName = Provision['provider'];
export const ProviderName = z.enum(['ec2', 'fargate', 'local']) satisfies z.ZodType<ProviderName>;

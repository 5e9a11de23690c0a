/** What a CloudFormation template asks of an account. */
import * as z from 'zod';
import { QUOTA_METADATA } from '../cells/platform/config/deployment.ts';
import { sum } from '../protocol/core/numbers.ts';

const Resource = z.object({ Type: z.string(), Properties: z.record(z.string(), z.unknown()).default({}) });

export const Template = z.object({
  Metadata: z.object({ [QUOTA_METADATA]: z.number().optional() }).optional(),
  Resources: z.record(z.string(), Resource).default({}),
});
export type Template = z.output<typeof Template>;

export function resourcesOf(template: Template, type: string): Record<string, unknown>[] {
  return Object.values(template.Resources).flatMap(({ Type, Properties }) =>
    Type === type ? [Properties] : [],
  );
}

/** A value that only the deployment will know counts as none. */
const numberOf = (value: unknown): number => Number(value) || 0;

export function reservedConcurrency(template: Template): number {
  return sum(resourcesOf(template, 'AWS::Lambda::Function'), (fn) =>
    numberOf(fn.ReservedConcurrentExecutions),
  );
}

/** Those that the template spells out. CloudFormation makes the others unique. */
export function namesOf(template: Template, type: string, property: string): string[] {
  return resourcesOf(template, type)
    .map((resource) => resource[property])
    .filter((name) => typeof name === 'string');
}

/** The vCPUs of its ECS services, with their fewest or their most tasks. */
export function serviceCpus(template: Template, bound: 'MinCapacity' | 'MaxCapacity'): number {
  const targets = resourcesOf(template, 'AWS::ApplicationAutoScaling::ScalableTarget');
  const services = Object.entries(template.Resources).filter(([, { Type }]) => Type === 'AWS::ECS::Service');
  return sum(services, ([id, { Properties }]) => {
    const definition = z.object({ Ref: z.string() }).safeParse(Properties.TaskDefinition).data?.Ref ?? '';
    const target = targets.find(({ ResourceId }) => JSON.stringify(ResourceId).includes(`"${id}"`));
    return (numberOf(template.Resources[definition]?.Properties.Cpu) / 1024) * numberOf(target?.[bound]);
  });
}

import { S3Client } from '@aws-sdk/client-s3';
import type { CellConfig } from '../../../platform/config/config.ts';
import { qualified } from '../../../platform/config/deployment.ts';
import type { Clock } from '../../../platform/runtime/host.ts';
import type { Providers } from '../../../platform/runtime/provider.ts';
import type { Account, ClientOptions } from './account.ts';
import type { Book } from './pace.ts';

/** The providers on AWS that the cell has. A cell without one never evaluates its SDK. */
export async function connectProviders(
  { config, clock }: { config: Pick<CellConfig, 'name' | 'deployment' | 'providers' | 'boot'>; clock: Clock },
  clientOptions: ClientOptions,
  book: Book,
): Promise<Providers> {
  const {
    name,
    boot,
    providers: { ec2, fargate },
  } = config;
  if (!ec2 && !fargate) return {};
  if (!boot) throw new Error("the cell's config has providers, but nothing for their machines to boot");
  // Machines are found by this tag, and two deployments may each have a cell of this name.
  const cell = qualified(config, name);
  const account: Account = { cell, clock, book, clientOptions, boot, s3: new S3Client(clientOptions) };
  return {
    ...(ec2 && { ec2: new (await import('./ec2.ts')).Ec2Provider(account, ec2) }),
    ...(fargate && { fargate: new (await import('./fargate.ts')).FargateProvider(account, fargate) }),
  };
}

/** What the providers on AWS have in common. */
import type { S3Client } from '@aws-sdk/client-s3';
import type { BootConfig } from '../../../platform/config/providers.ts';
import type { Clock } from '../../../platform/runtime/host.ts';
import type { LaunchOrder } from '../../../platform/runtime/provider.ts';
import type { Book } from './pace.ts';

/** The part of an SDK client's options that every service takes alike. */
export interface ClientOptions {
  region?: string;
  endpoint?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  maxAttempts?: number;
  requestHandler?: { connectionTimeout: number; requestTimeout: number; throwOnRequestTimeout: boolean };
}

export interface Account {
  cell: string;
  clock: Clock;
  /** For launches, and shared by all instances of the autoscaler. */
  book: Book;
  clientOptions: ClientOptions;
  boot: BootConfig;
  /** It only signs URLs. */
  s3: S3Client;
}

/** A call gives all of its machines the same user data or environment, so each needs a call of its own. */
export function machineOf({ machines: [machine, ...others] }: LaunchOrder): LaunchOrder['machines'][number] {
  if (!machine || others.length > 0) throw new Error('an order to AWS is for exactly one machine');
  return machine;
}

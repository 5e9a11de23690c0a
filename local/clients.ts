import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import { CLIENT_OPTIONS } from '../functions/connect.ts';
import { CannotStart } from './cannot-start.ts';
import type { ThreadLink } from './thread-link.ts';

export interface Clients {
  dynamodb: DynamoDBClient;
  sqs: SQSClient;
  s3: S3Client;
}

interface Service {
  url: string;
  accessKey: string;
  /** A shorter way than `url`, to an emulator in this process. */
  link?: ThreadLink;
}

/** What stands in for AWS. */
export type Backend = Record<keyof Clients, Service>;

export const REGION = 'us-east-1';

/** Longer than SQS's longest poll, which the time-outs of a function's clients are not. */
const POLL_TIMEOUT_MS = 30_000;

/** One endpoint for all three services, such as LocalStack's. */
export function externalBackend(endpoint: string): Backend {
  const url = URL.parse(endpoint);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new CannotStart(`the AWS endpoint "${endpoint}" is not a URL such as http://127.0.0.1:4566`);
  }
  if (/\.(amazonaws\.com(\.cn)?|aws)\.?$/.test(url.hostname)) {
    throw new CannotStart(
      `the AWS endpoint ${url.origin} is AWS itself, and a local cell runs only on emulators`,
    );
  }
  const service = { url: url.origin, accessKey: 'test' };
  return { dynamodb: service, sqs: service, s3: service };
}

/** The SDK takes whatever is left out here from the user's environment and `~/.aws`. */
function isolated({ url, accessKey }: Service) {
  return {
    endpoint: url,
    region: REGION,
    credentials: { accessKeyId: accessKey, secretAccessKey: 'local' },
    // `auto` would ask the instance metadata service.
    defaultsMode: 'standard',
    retryMode: 'standard',
    maxAttempts: 3,
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    authSchemePreference: ['sigv4'] satisfies string[],
    userAgentAppId: 'waggle-local',
  } as const;
}

/** Nothing that these spare shows in a request's result. The emulators read a signature's key id alone. */
function thrifty({ link, accessKey }: Service) {
  if (!link) return {};
  const authorization = `AWS4-HMAC-SHA256 Credential=${accessKey}/, SignedHeaders=host, Signature=0`;
  const sign = async <Request extends { headers: Record<string, string> }>(request: Request) =>
    Object.assign(request, { headers: { ...request.headers, authorization, 'x-amz-date': '0' } });
  return { requestHandler: link, signer: { sign }, cacheMiddleware: true, cacheEndpoints: true };
}

/**
 * A function's clients, or with `polling`, those of the glue that long-polls queues. A throwaway cell's serve both,
 * at the least cost in CPU.
 */
export function createClients(backend: Backend, purpose: 'function' | 'polling' | 'throwaway'): Clients {
  const thrift = (service: Service) => (purpose === 'throwaway' ? thrifty(service) : {});
  const options =
    purpose === 'function'
      ? CLIENT_OPTIONS
      : {
          ...CLIENT_OPTIONS,
          requestHandler: { requestTimeout: POLL_TIMEOUT_MS, throwOnRequestTimeout: true },
        };
  return {
    dynamodb: new DynamoDBClient({
      ...isolated(backend.dynamodb),
      accountIdEndpointMode: 'disabled',
      endpointDiscoveryEnabledProvider: async () => false,
      ...options,
      ...thrift(backend.dynamodb),
    }),
    sqs: new SQSClient({
      ...isolated(backend.sqs),
      ...options,
      ...thrift(backend.sqs),
      useQueueUrlAsEndpoint: false,
    }),
    s3: new S3Client({
      ...isolated(backend.s3),
      forcePathStyle: true,
      useArnRegion: false,
      disableS3ExpressSessionAuth: true,
      sigv4aSigningRegionSet: [REGION],
      ...options,
      ...thrift(backend.s3),
      // Calls would share a context, which holds the endpoint, and so the bucket.
      cacheMiddleware: false,
    }),
  };
}

export function destroyClients({ dynamodb, sqs, s3 }: Clients): void {
  for (const client of [dynamodb, sqs, s3]) client.destroy();
}

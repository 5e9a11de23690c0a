import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import { CLIENT_OPTIONS } from '../../functions/adapters/connect.ts';
import { CannotStart } from '../core/cannot-start.ts';
import type { Credentials } from './signature.ts';
import type { ThreadLink } from './thread-link.ts';

export interface Clients {
  dynamodb: DynamoDBClient;
  sqs: SQSClient;
  s3: S3Client;
}

/** What stands in for AWS: one endpoint for all three services. */
export interface Backend {
  url: string;
  credentials: Credentials;
  /** A shorter way than `url`, to emulators in this process. */
  links?: Record<keyof Clients, ThreadLink>;
}

export const REGION = 'us-east-1';

/** Longer than SQS's longest poll, which the time-outs of a function's clients are not. */
const POLL_TIMEOUT_MS = 30_000;

/** Such as LocalStack. */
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
  return { url: url.origin, credentials: { accessKeyId: 'test', secretAccessKey: 'local' } };
}

/** The SDK takes whatever is left out here from the user's environment and `~/.aws`. */
function isolated({ url, credentials }: Backend) {
  return {
    endpoint: url,
    region: REGION,
    // A copy, since the SDK writes to it.
    credentials: { ...credentials },
    // `auto` would ask the instance metadata service.
    defaultsMode: 'standard',
    retryMode: 'standard',
    maxAttempts: 3,
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    authSchemePreference: ['sigv4'] satisfies string[],
    userAgentAppId: 'waggle-local',
    // Or the SDK works both out again for every call. Middleware must therefore be added before the first.
    cacheMiddleware: true,
    cacheEndpoints: true,
  } as const;
}

/**
 * A function's clients, or with `polling`, those of the glue that long-polls queues. A throwaway cell's serve both,
 * at the least cost in CPU.
 */
export function createClients(backend: Backend, purpose: 'function' | 'polling' | 'throwaway'): Clients {
  const linked = (service: keyof Clients) =>
    purpose === 'throwaway' && backend.links ? { requestHandler: backend.links[service] } : {};
  const options =
    purpose === 'function'
      ? CLIENT_OPTIONS
      : {
          ...CLIENT_OPTIONS,
          requestHandler: { requestTimeout: POLL_TIMEOUT_MS, throwOnRequestTimeout: true },
        };
  const clients = {
    dynamodb: new DynamoDBClient({
      ...isolated(backend),
      accountIdEndpointMode: 'disabled',
      endpointDiscoveryEnabledProvider: async () => false,
      ...options,
      ...linked('dynamodb'),
    }),
    sqs: new SQSClient({
      ...isolated(backend),
      ...options,
      ...linked('sqs'),
      useQueueUrlAsEndpoint: false,
    }),
    s3: new S3Client({
      ...isolated(backend),
      forcePathStyle: true,
      useArnRegion: false,
      disableS3ExpressSessionAuth: true,
      sigv4aSigningRegionSet: [REGION],
      ...options,
      ...linked('s3'),
      // Calls would share a context, which holds the endpoint, and so the bucket.
      cacheMiddleware: false,
    }),
  };
  // A link asks for no signature. What a cell signs for others, and S3's URLs, still get the real one.
  if (purpose === 'throwaway' && backend.links)
    for (const client of [clients.dynamodb, clients.sqs])
      client.middlewareStack.remove('httpSigningMiddleware');
  return clients;
}

export function destroyClients({ dynamodb, sqs, s3 }: Clients): void {
  for (const client of [dynamodb, sqs, s3]) client.destroy();
}

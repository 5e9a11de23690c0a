/**
 * One CloudFront edge, as a cell's template configures it. It keeps only a GET's 200, under the key and for the
 * time that the behaviour's cache policy and the origin's `Cache-Control` allow, and forwards only what the
 * policies name. Misses of one key wait for the first, as they do there. It refuses a template that needs more.
 */
import {
  Agent,
  createServer,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  request,
  type Server,
} from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import * as z from 'zod';
import { matchesPattern } from '../../../protocol/ci/edge.ts';

/** AWS's managed policies. */
const CACHING_DISABLED = '4135ea2d-6df8-44a3-9df3-4b5a84be39ad';
const ALL_VIEWER_EXCEPT_HOST = 'b689b0a8-53d0-40ab-baf2-68738e2966ac';

const Behaviour = z.object({
  PathPattern: z.string(),
  CachePolicyId: z.union([z.string(), z.object({ Ref: z.string() })]),
  OriginRequestPolicyId: z.literal(ALL_VIEWER_EXCEPT_HOST).optional(),
});

const CachePolicy = z.object({
  MinTTL: z.number(),
  DefaultTTL: z.number(),
  MaxTTL: z.number(),
  ParametersInCacheKeyAndForwardedToOrigin: z.object({
    CookiesConfig: z.object({ CookieBehavior: z.literal('none') }),
    HeadersConfig: z.object({ HeaderBehavior: z.literal('none') }),
    QueryStringsConfig: z.object({
      QueryStringBehavior: z.literal('whitelist'),
      QueryStrings: z.array(z.string()),
    }),
  }),
});
type CachePolicy = z.infer<typeof CachePolicy>;

const Template = z.object({
  Resources: z.record(
    z.string(),
    z.object({ Type: z.string(), Properties: z.record(z.string(), z.unknown()).default({}) }),
  ),
});

interface Kept {
  status: number;
  headers: OutgoingHttpHeaders;
  body: Buffer;
  at: number;
  seconds: number;
}

export interface CloudFront {
  server: Server;
  /** By path: how many requests came, and how many of them went on to the origin. */
  counts: Map<string, { requests: number; misses: number }>;
}

/** Every behaviour's origin is `origin`, since a local cell has one address for all. Pages and files are not served. */
export function createCloudFront(
  template: unknown,
  origin: string,
  now: () => number = Date.now,
): CloudFront {
  const { Resources } = Template.parse(template);
  const distribution = Object.values(Resources).find(({ Type }) => Type === 'AWS::CloudFront::Distribution');
  const { CacheBehaviors } = z
    .object({ CacheBehaviors: z.array(Behaviour) })
    .parse(distribution?.Properties.DistributionConfig);
  const behaviours = CacheBehaviors.flatMap(({ PathPattern, CachePolicyId: id, OriginRequestPolicyId }) => {
    if (typeof id === 'string' && id !== CACHING_DISABLED) return [];
    const policy =
      typeof id === 'string' ? undefined : CachePolicy.parse(Resources[id.Ref]?.Properties.CachePolicyConfig);
    return { pattern: PathPattern, policy, forwardsAll: OriginRequestPolicyId !== undefined };
  });
  const agent = new Agent({ keepAlive: true });
  const counts: CloudFront['counts'] = new Map();
  const cache = new Map<string, Kept>();
  const pending = new Map<string, Promise<Kept>>();

  const server = createServer(async (incoming, outgoing) => {
    const { pathname, searchParams } = new URL(incoming.url ?? '', origin);
    const behaviour = behaviours.find(({ pattern }) => matchesPattern(pattern, pathname));
    if (!behaviour) return void outgoing.writeHead(501).end();
    const count = counts.get(pathname) ?? { requests: 0, misses: 0 };
    counts.set(pathname, count);
    count.requests++;

    const { policy, forwardsAll } = behaviour;
    const named = policy?.ParametersInCacheKeyAndForwardedToOrigin.QueryStringsConfig.QueryStrings ?? [];
    const key = `${pathname}?${new URLSearchParams([...searchParams].filter(([name]) => named.includes(name)))}`;
    const forward = () =>
      new Promise<IncomingMessage>((resolve, reject) => {
        count.misses++;
        const { host: _, ...headers } = incoming.headers;
        const options = { agent, method: incoming.method, headers: forwardsAll ? headers : {} };
        incoming.pipe(
          request(origin + (forwardsAll ? incoming.url : key), options, resolve).on('error', reject),
        );
      });
    const fetchWhole = async (policy: CachePolicy): Promise<Kept> => {
      const response = await forward();
      const { statusCode: status = 502, headers } = response;
      const seconds = status === 200 ? secondsToKeep(policy, headers['cache-control']) : 0;
      return { status, headers, at: now(), seconds, body: await buffer(response) };
    };

    try {
      if (!policy || incoming.method !== 'GET') {
        const response = await forward();
        return await pipeline(response, outgoing.writeHead(response.statusCode ?? 502, response.headers));
      }
      const [shared, cached] = [pending.has(key) ? await pending.get(key) : undefined, cache.get(key)];
      // An answer that may be kept goes to all who waited for it, however late that is.
      let kept = shared?.seconds ? shared : cached && now() < cached.at + cached.seconds * 1000 && cached;
      if (!kept) {
        const fetching = fetchWhole(policy);
        pending.set(key, fetching);
        kept = await fetching.finally(() => pending.delete(key));
        cache.set(key, kept);
      }
      outgoing.writeHead(kept.status, kept.headers).end(kept.body);
    } catch {
      outgoing.destroy();
    }
  });
  return { server: server.on('close', () => agent.destroy()), counts };
}

function secondsToKeep({ MinTTL, DefaultTTL, MaxTTL }: CachePolicy, cacheControl = ''): number {
  if (/no-store|no-cache|private/.test(cacheControl)) return MinTTL;
  const [, told = DefaultTTL] =
    /s-maxage=(\d+)/.exec(cacheControl) ?? /max-age=(\d+)/.exec(cacheControl) ?? [];
  return Math.min(Math.max(Number(told), MinTTL), MaxTTL);
}

/** What stands before a cell or the router, as data. CloudFront and the local gateway both build from it. */
import { API_PATH } from '../git/addresses.ts';
import { getLogHead, getLogSegment, LOG_STREAM } from './logs.ts';

/** On all that the edge serves. Logs, names and summaries are hostile, so nothing inline or foreign may run or load. */
export const SECURITY = {
  contentSecurityPolicy: [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "font-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; '),
  referrerPolicy: 'no-referrer',
  /** Browsers heed it only over TLS. */
  strictTransportDays: 365,
  others: {
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-resource-policy': 'same-origin',
    'permissions-policy': 'camera=(), geolocation=(), microphone=()',
  },
} as const;

export const SECURITY_HEADERS: Record<string, string> = {
  'content-security-policy': SECURITY.contentSecurityPolicy,
  'referrer-policy': SECURITY.referrerPolicy,
  'strict-transport-security': `max-age=${SECURITY.strictTransportDays * 24 * 3600}`,
  'x-content-type-options': 'nosniff',
  ...SECURITY.others,
};

/** The edge sends its key in this header, so that the API can tell it from a direct caller. */
export const EDGE_KEY_HEADER = 'x-waggle-edge-key';

/** Where a path goes. The first that matches wins, `*` matches the rest, and any other path is a page. */
export const PATHS = [
  { pattern: LOG_STREAM.path, to: 'stream' },
  { pattern: getLogHead.path, to: 'cached-api' },
  { pattern: getLogSegment.path, to: 'cached-api' },
  { pattern: '/v1/*', to: 'api' },
  { pattern: '/oidc/*', to: 'api' },
  { pattern: '/health', to: 'api' },
  // In a cell that hosts repositories, since the pages may call only their own origin.
  { pattern: `${API_PATH}/*`, to: 'git' },
  { pattern: '/assets/*', to: 'asset' },
] as const;

export type Destination = (typeof PATHS)[number]['to'] | 'page';

export function matchesPattern(pattern: string, path: string): boolean {
  return pattern.endsWith('*') ? path.startsWith(pattern.slice(0, -1)) : path === pattern;
}

export function destinationOf(path: string): Destination {
  return PATHS.find(({ pattern }) => matchesPattern(pattern, path))?.to ?? 'page';
}

/** The one file behind every page, so that deep links work. */
export const PAGE_FILE = '/index.html';

/** An asset has its hash in its name. */
export const FILE_CACHING = { page: 'no-cache', asset: 'public, max-age=31536000, immutable' } as const;

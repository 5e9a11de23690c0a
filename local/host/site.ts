/** What CloudFront and its bucket do on AWS: the dashboard's built files. */
import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import type { APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { FILE_CACHING, PAGE_FILE } from '../../protocol/ci/edge.ts';

/** From local/host/ in the source, and from dist/cli/ in the package. */
export const WEB_FOLDER = join(
  import.meta.dirname,
  import.meta.filename.endsWith('.ts') ? '../../dist/web' : '../web',
);

const TYPES = new Map([
  ['.html', 'text/html; charset=utf-8'],
  ['.js', 'text/javascript; charset=utf-8'],
  ['.css', 'text/css; charset=utf-8'],
  ['.svg', 'image/svg+xml'],
  ['.png', 'image/png'],
  ['.woff2', 'font/woff2'],
]);

/** No segment starts with a dot, so it stays in the folder. */
const FILE = /^(\/[\w-][\w.-]*)+$/;

const MISSING = {
  page: 'The dashboard has not been built. In a checkout, "npm run build" does that.',
  asset: 'There is no such file.',
};

export async function siteFile(
  folder: string,
  kind: 'page' | 'asset',
  path: string,
): Promise<APIGatewayProxyStructuredResultV2> {
  const file = kind === 'page' ? PAGE_FILE : path;
  const body = FILE.test(file)
    ? await readFile(join(folder, file), 'base64').catch(() => undefined)
    : undefined;
  if (body === undefined)
    return { statusCode: 404, headers: { 'content-type': 'text/plain' }, body: MISSING[kind] };
  const type = TYPES.get(extname(file)) ?? 'application/octet-stream';
  return {
    headers: { 'content-type': type, 'cache-control': FILE_CACHING[kind] },
    body,
    isBase64Encoded: true,
  };
}

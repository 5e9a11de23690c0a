/** A delivery as a request, with the headers and the signatures that GitHub's have. Pure. */
import { createHmac } from 'node:crypto';
import { numberFor } from '../ci/payloads/background.ts';
import type { Delivery } from './delivery.ts';
import type { HookRequest } from './post.ts';

export function requestOf(
  { id, event, hook }: Delivery,
  url: string,
  secret: string,
  body: string,
): HookRequest {
  const signature = (algorithm: string) =>
    `${algorithm}=${createHmac(algorithm, secret).update(body).digest('hex')}`;
  const headers = {
    Accept: '*/*',
    'Content-Type': 'application/json',
    // Some receivers look for GitHub's prefix.
    'User-Agent': 'GitHub-Hookshot/waggle',
    'X-GitHub-Event': event,
    'X-GitHub-Delivery': id,
    'X-GitHub-Hook-ID': String(numberFor(hook)),
    'X-Hub-Signature': signature('sha1'),
    'X-Hub-Signature-256': signature('sha256'),
  };
  return { url, headers, body };
}

// The URLs that bytes go to and come from. Clients send no token there, so each URL holds a secret of its own.
// Uploads speak Azure's block protocol: https://learn.microsoft.com/rest/api/storageservices/put-block-list
import { randomUUID } from 'node:crypto';
import { ApiError } from '../../protocol/core/errors.ts';
import { type Download, type Exchange, lengthOf, type Reply, readText } from './http.ts';
import type { Pending } from './pending.ts';

/** On an IP address, Azure's clients take a path for account, container and blob. */
export const BLOB_PATH = '/waggle/blobs/archive';

/** No block has this name, since theirs are Base64. */
const WHOLE = '(whole)';

export class Blobs {
  readonly #origin: string;
  readonly #uploads = new Map<string, Pending<unknown>>();
  readonly #downloads = new Map<string, () => Promise<Download>>();

  constructor(origin: string) {
    this.#origin = origin;
  }

  uploadUrl(upload: Pending<unknown>): string {
    return this.#urlFor(this.#uploads, upload);
  }

  downloadUrl(open: () => Promise<Download>): string {
    return this.#urlFor(this.#downloads, open);
  }

  async answer(exchange: Exchange): Promise<Reply> {
    const secret = exchange.url.searchParams.get('sig') ?? '';
    const [upload, download] = [this.#uploads.get(secret), this.#downloads.get(secret)];
    if (download && exchange.request.method === 'GET') return download();
    if (!upload?.open || exchange.request.method !== 'PUT') {
      throw new ApiError('forbidden', 'this URL is not, or no longer, good for that');
    }
    await put(upload, exchange);
    return { status: 201 };
  }

  /** The clients mask the value of `sig` in the log. */
  #urlFor<T>(known: Map<string, T>, value: T): string {
    const secret = randomUUID();
    known.set(secret, value);
    return `${this.#origin}${BLOB_PATH}?sig=${secret}`;
  }
}

async function put(upload: Pending<unknown>, { request, url }: Exchange): Promise<void> {
  const operation = url.searchParams.get('comp');
  switch (operation) {
    case null:
      await upload.spool.receive(WHOLE, lengthOf(request), request);
      upload.order = [WHOLE];
      return;
    case 'block':
      return upload.spool.receive(url.searchParams.get('blockid') ?? '', lengthOf(request), request);
    case 'blocklist': {
      const blocks = (await readText(request)).matchAll(/<(?:Latest|Uncommitted|Committed)>([^<]*)</g);
      upload.order = Array.from(blocks, ([, id = '']) => id);
      return;
    }
    default:
      throw new ApiError('invalid', `the blob operation "${operation}" is not supported`);
  }
}

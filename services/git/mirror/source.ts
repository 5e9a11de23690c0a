/**
 * A repository on another host, over Git's smart HTTP. https://git-scm.com/docs/http-protocol
 *
 * `git fetch` would resolve names, follow redirects and choose protocols by itself. Here each connection is the
 * guarded client's, and the credential never leaves this process but for the origin that it was given for.
 */
import type { IncomingMessage } from 'node:http';
import { ByteReader } from '../../../cells/git/disk/byte-reader.ts';
import { failureInWords, type GuardedClient } from '../../../cells/platform/network/guarded-client.ts';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import {
  type Advertisement,
  fetchRequest,
  packIn,
  readAdvertisement,
  SourceFailed,
} from './fetch-protocol.ts';

const ADVERTISEMENT = '/info/refs?service=git-upload-pack';
const MOST_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** A server that is building a pack sends keep-alives meanwhile. */
const SILENCE_MS = 2 * MINUTE_MS;

export class Source {
  readonly #client: GuardedClient;
  readonly #silent = new AbortController();
  readonly #signal: AbortSignal;
  #url: string;
  #credential?: string;

  /** `credential` is `USER:PASSWORD`. */
  constructor(
    client: GuardedClient,
    { url, credential }: { url: string; credential?: string },
    signal: AbortSignal,
  ) {
    this.#client = client;
    this.#url = url;
    this.#credential = credential;
    this.#signal = AbortSignal.any([signal, this.#silent.signal]);
  }

  /** Keeps the refs that `wanted` chooses, and refuses more than `most` of them. As in git, only this call follows redirects. */
  async listRefs(wanted: (ref: string) => boolean, most: number): Promise<Advertisement> {
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const response = await this.#send(ADVERTISEMENT);
      const { statusCode = 0, headers } = response;
      if (!REDIRECTS.has(statusCode) || !headers.location)
        return await readAdvertisement(this.#bodyOf(response, 'advertisement'), wanted, most);
      response.destroy();
      this.#follow(headers.location);
    }
    throw new SourceFailed(`the source redirects more than ${MOST_REDIRECTS} times`);
  }

  /** A pack of what `wants` reach and `haves` do not. The request is made when the first bytes are asked for. */
  async *pack({ capabilities }: Advertisement, wants: string[], haves: string[]): AsyncGenerator<Buffer> {
    const response = await this.#send('/git-upload-pack', fetchRequest(capabilities, wants, haves));
    yield* packIn(this.#bodyOf(response, 'result'));
  }

  #follow(location: string): void {
    const from = new URL(this.#url + ADVERTISEMENT);
    const to = URL.parse(location, from.href);
    if (!to || (to.protocol !== 'https:' && to.protocol !== from.protocol))
      throw new SourceFailed('the source redirects to an address that is not https://');
    if (!to.pathname.endsWith('/info/refs'))
      throw new SourceFailed(
        'the source redirects to a page that is no repository, such as one to sign in on',
      );
    if (to.origin !== from.origin) this.#credential = undefined;
    this.#url = to.origin + to.pathname.slice(0, -'/info/refs'.length);
  }

  #send(path: string, body?: string): Promise<IncomingMessage> {
    const headers = {
      // Some hosts serve Git only to an agent whose name begins so.
      'user-agent': 'git/waggle',
      ...(body && { 'content-type': 'application/x-git-upload-pack-request' }),
      ...(this.#credential && { authorization: `Basic ${Buffer.from(this.#credential).toString('base64')}` }),
    };
    const request = { method: body ? 'POST' : 'GET', headers, body, signal: this.#signal };
    return this.#waitFor(this.#client.send(new URL(this.#url + path), request));
  }

  /** Nothing of another kind of answer is shown, so that a mirror is no way to read pages. */
  #bodyOf(response: IncomingMessage, kind: 'advertisement' | 'result'): ByteReader {
    if (response.statusCode !== 200) throw new SourceFailed(this.#whyRefused(response.statusCode));
    if (!response.headers['content-type']?.startsWith(`application/x-git-upload-pack-${kind}`))
      throw new SourceFailed(`${this.#url} is not a Git repository that is served over smart HTTP`);
    const chunks = response[Symbol.asyncIterator]();
    return new ByteReader({ [Symbol.asyncIterator]: () => ({ next: () => this.#waitFor(chunks.next()) }) });
  }

  #whyRefused(status?: number): string {
    const said = `${this.#url} answered ${status}`;
    if (status !== 401 && status !== 403 && status !== 404) return said;
    return `${said}: there is no such repository, or ${this.#credential ? 'the credential does not open it' : 'it needs a credential'}`;
  }

  async #waitFor<Result>(step: Promise<Result>): Promise<Result> {
    const giveUp = () =>
      this.#silent.abort(new SourceFailed(`the source was silent for ${SILENCE_MS / MINUTE_MS} minutes`));
    using _timer = setTimeout(giveUp, SILENCE_MS);
    return await step.catch((error: unknown) => {
      this.#signal.throwIfAborted();
      throw new SourceFailed(`the connection to ${new URL(this.#url).host} failed: ${failureInWords(error)}`);
    });
  }
}

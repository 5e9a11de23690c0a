import { ApiError } from '../../protocol/core/errors.ts';
import { Spool } from './spool.ts';
import type { Archive } from './stores.ts';

/** One upload between a client's "create" and its "finalize". */
export class Pending<Result> {
  readonly spool: Spool;
  /** The names of the pieces in order, once the client has said. */
  order: string[] | undefined;
  #result: Promise<Result> | undefined;

  constructor(scratch: string, maxBytes: number) {
    this.spool = new Spool(scratch, maxBytes);
  }

  get open(): boolean {
    return this.#result === undefined;
  }

  /** A client that repeats its "finalize" gets the first one's result. */
  finish(bytes: number, store: (archive: Archive) => Promise<Result>): Promise<Result> {
    this.#result ??= this.#finish(bytes, store);
    return this.#result;
  }

  async #finish(bytes: number, store: (archive: Archive) => Promise<Result>): Promise<Result> {
    try {
      if (!this.order) throw new ApiError('invalid', 'the upload was not completed');
      const archive = this.spool.join(this.order);
      if (archive.bytes !== bytes) {
        throw new ApiError('invalid', `${archive.bytes} bytes were uploaded, and ${bytes} were announced`);
      }
      return await store(archive);
    } finally {
      await this.spool.discard();
    }
  }
}

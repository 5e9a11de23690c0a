import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  PutObjectCommand,
  type S3Client,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { PART_BYTES } from '../../../protocol/ci/uploads.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { isNamed, unless } from '../runtime/aws-errors.ts';
import { createOnce } from './create-once.ts';
import { Corrupt } from './errors.ts';

const PART_URL_SECONDS = 900;
const BAD_PARTS = ['InvalidPart', 'InvalidPartOrder', 'EntityTooSmall'];

const GZIP = { ContentType: 'application/gzip' };

export interface ObjectHeaders {
  ContentType: string;
  ContentDisposition?: string;
}

/**
 * Objects that are bytes, not JSON. Runners upload large ones in parts. A part's URL is good only for its own multipart upload, which
 * only the cell can complete. So a complete object never changes, whoever still holds a URL.
 */
export class Objects {
  readonly #client: S3Client;
  readonly #bucket: string;

  constructor(client: S3Client, bucket: string) {
    this.#client = client;
    this.#bucket = bucket;
  }

  async begin(key: string, headers: ObjectHeaders): Promise<string> {
    const command = new CreateMultipartUploadCommand({ ...this.#at(key), ...headers });
    const { UploadId } = await this.#client.send(command);
    if (!UploadId) throw new Error(`S3 began the upload of ${key} without an id`);
    return UploadId;
  }

  /** The length is signed, so the URL takes exactly that many bytes. Parts count from 0. */
  partUrl(key: string, UploadId: string, part: number, bytes: number): Promise<string> {
    const input = { ...this.#at(key), UploadId, PartNumber: part + 1, ContentLength: bytes };
    return getSignedUrl(this.#client, new UploadPartCommand(input), { expiresIn: PART_URL_SECONDS });
  }

  /** Returns the object's size, or nothing if the upload has ended and there is no object. */
  async complete(key: string, UploadId: string, etags: string[]): Promise<number | undefined> {
    const Parts = etags.map((ETag, part) => ({ ETag, PartNumber: part + 1 }));
    try {
      await this.#client.send(
        new CompleteMultipartUploadCommand({ ...this.#at(key), UploadId, MultipartUpload: { Parts } }),
      );
    } catch (error) {
      if (isNamed(error, ...BAD_PARTS)) {
        throw new ApiError('invalid', 'a part of the upload is missing, or is not the one that was named');
      }
      // An earlier try may have completed it.
      if (!isNamed(error, 'NoSuchUpload')) throw error;
    }
    const head = await unless('NotFound', this.#client.send(new HeadObjectCommand(this.#at(key))));
    return head?.ContentLength;
  }

  async put(key: string, gzip: Uint8Array): Promise<void> {
    await this.#client.send(new PutObjectCommand({ ...this.#at(key), ...GZIP, Body: gzip }));
  }

  /** Of any size. It leaves alone an object that is there, since readers may know its layout. */
  async create(key: string, gzip: Uint8Array): Promise<void> {
    const params = { ...this.#at(key), ...GZIP, Body: gzip, IfNoneMatch: '*' };
    await createOnce(() => new Upload({ client: this.#client, params, partSize: PART_BYTES }).done());
  }

  /** Of any size, with a few parts in memory at a time. If `body` fails, nothing is stored. */
  async upload(key: string, body: Readable, headers?: ObjectHeaders): Promise<void> {
    const params = { ...this.#at(key), ...headers, Body: body };
    await new Upload({ client: this.#client, params, partSize: PART_BYTES, queueSize: 3 }).done();
  }

  /** The caller must read `body` to its end, or destroy it. */
  async stream(key: string): Promise<{ body: Readable; bytes: number } | undefined> {
    const reply = await unless('NoSuchKey', this.#client.send(new GetObjectCommand(this.#at(key))));
    if (!reply) return undefined;
    if (!(reply.Body instanceof Readable)) throw new Corrupt(`the body of ${key}`);
    return { body: reply.Body, bytes: reply.ContentLength ?? 0 };
  }

  /** The bytes from `start` up to `end`, or all of them. */
  async read(key: string, range?: [start: number, end: number]): Promise<Buffer | undefined> {
    const Range = range && `bytes=${range[0]}-${range[1] - 1}`;
    const reply = await unless(
      'NoSuchKey',
      this.#client.send(new GetObjectCommand({ ...this.#at(key), Range })),
    );
    // A copy, since a small buffer that is kept would keep the large one that it is part of.
    return reply?.Body && Buffer.from(new Uint8Array(await reply.Body.transformToByteArray()).buffer);
  }

  async abort(key: string, UploadId: string): Promise<void> {
    const command = new AbortMultipartUploadCommand({ ...this.#at(key), UploadId });
    await unless('NoSuchUpload', this.#client.send(command));
  }

  async remove(key: string): Promise<void> {
    await this.#client.send(new DeleteObjectCommand(this.#at(key)));
  }

  /** Reads it all, since the SHA-256 that S3 keeps of a multipart object is only one of its parts' hashes. */
  async sha256(key: string): Promise<string | undefined> {
    const reply = await unless('NoSuchKey', this.#client.send(new GetObjectCommand(this.#at(key))));
    if (!reply) return undefined;
    if (!reply.Body) throw new Corrupt(`the body of ${key}`);
    const hash = createHash('sha256');
    let bytes = 0;
    for await (const chunk of reply.Body.transformToWebStream()) {
      hash.update(chunk);
      bytes += chunk.length;
    }
    // The hash of a beginning would let this object stand in for another.
    if (bytes !== reply.ContentLength) throw new Error(`reading ${key} broke off after ${bytes} bytes`);
    return hash.digest('hex');
  }

  #at(Key: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key };
  }
}

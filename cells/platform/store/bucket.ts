import { gunzipSync, gzipSync } from 'node:zlib';
import {
  DeleteObjectsCommand,
  GetObjectCommand,
  HeadObjectCommand,
  NoSuchKey,
  NotFound,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
} from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type * as z from 'zod';
import { createOnce } from './create-once.ts';
import { Corrupt } from './errors.ts';
import { FORMAT, refuseLaterFormat } from './format.ts';

export const URL_SECONDS = 900;

interface Description {
  bytes: number;
  contentType?: string;
  contentDisposition?: string;
  metadata?: Record<string, string>;
}

/** Blobs of gzipped JSON, and signed URLs for bytes that never pass through a function. */
export class Bucket {
  readonly #client: S3Client;
  readonly #name: string;

  constructor(client: S3Client, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async put(key: string, value: unknown): Promise<void> {
    await this.#put(key, value);
  }

  /** False when the key is taken, perhaps by this very call's first try. */
  create(key: string, value: unknown): Promise<boolean> {
    return createOnce(() => this.#put(key, value, '*'));
  }

  async find<T>(key: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const reply = await this.#client
      .send(new GetObjectCommand({ Bucket: this.#name, Key: key }))
      .catch((error: unknown) => {
        if (!(error instanceof NoSuchKey)) throw error;
      });
    if (!reply?.Body) return undefined;
    const bytes = await reply.Body.transformToByteArray();
    refuseLaterFormat(`blob ${key}`, reply.Metadata?.format);
    try {
      return schema.parse(JSON.parse(gunzipSync(bytes).toString()));
    } catch (cause) {
      throw new Corrupt(`blob ${key}`, cause);
    }
  }

  /** For a blob that an item points to. */
  async get<T>(key: string, schema: z.ZodType<T>): Promise<T> {
    const value = await this.find(key, schema);
    if (value === undefined) throw new Corrupt(`blob ${key}`);
    return value;
  }

  async list(prefix: string): Promise<{ key: string; modifiedAt: number; bytes: number }[]> {
    const pages = paginateListObjectsV2({ client: this.#client }, { Bucket: this.#name, Prefix: prefix });
    return (await Array.fromAsync(pages))
      .flatMap((page) => page.Contents ?? [])
      .map(({ Key = '', LastModified, Size = 0 }) => ({
        key: Key,
        bytes: Size,
        modifiedAt: LastModified?.getTime() ?? 0,
      }));
  }

  /** In ascending order. S3 may give fewer than `limit` although there are `more`. */
  async firstKeys(prefix: string, limit: number, after?: string): Promise<{ keys: string[]; more: boolean }> {
    const input = { Bucket: this.#name, Prefix: prefix, MaxKeys: limit, StartAfter: after };
    for await (const page of paginateListObjectsV2({ client: this.#client }, input)) {
      const keys = page.Contents?.flatMap(({ Key }) => Key ?? []) ?? [];
      if (keys.length > 0) return { keys, more: page.IsTruncated ?? false };
    }
    return { keys: [], more: false };
  }

  /** At most 1,000. */
  async deleteMany(keys: string[]): Promise<void> {
    const Delete = { Objects: keys.map((Key) => ({ Key })), Quiet: true };
    const { Errors: [failure] = [] } = await this.#client.send(
      new DeleteObjectsCommand({ Bucket: this.#name, Delete }),
    );
    if (failure) throw new Error(`S3 did not delete ${failure.Key}: ${failure.Code}`);
  }

  /** What a copy of the object has to be given besides its bytes. */
  async describe(key: string): Promise<Description | undefined> {
    const head = await this.#client
      .send(new HeadObjectCommand({ Bucket: this.#name, Key: key }))
      .catch((error: unknown) => {
        if (!(error instanceof NotFound)) throw error;
      });
    if (!head) return undefined;
    const {
      ContentLength: bytes = 0,
      ContentType: contentType,
      ContentDisposition: contentDisposition,
    } = head;
    return { bytes, contentType, contentDisposition, metadata: head.Metadata };
  }

  /** The length is signed, so the URL takes exactly that many bytes. */
  uploadUrl(key: string, bytes: number, Metadata?: Record<string, string>): Promise<string> {
    const command = new PutObjectCommand({ Bucket: this.#name, Key: key, ContentLength: bytes, Metadata });
    return getSignedUrl(this.#client, command, { expiresIn: URL_SECONDS });
  }

  /** The upload must have these headers, and S3 takes only the bytes that have this hash. */
  async checkedUpload(
    key: string,
    bytes: number,
    sha256: Buffer,
  ): Promise<{ url: string; headers: Record<string, string> }> {
    const [ContentType, ChecksumSHA256] = ['application/octet-stream', sha256.toString('base64')];
    const headers = { 'content-type': ContentType, 'x-amz-checksum-sha256': ChecksumSHA256 };
    const names = new Set(Object.keys(headers));
    const command = new PutObjectCommand({
      Bucket: this.#name,
      Key: key,
      ContentLength: bytes,
      ContentType,
      ChecksumSHA256,
    });
    const options = { expiresIn: URL_SECONDS, signableHeaders: names, unhoistableHeaders: names };
    return { url: await getSignedUrl(this.#client, command, options), headers };
  }

  downloadUrl(key: string, ResponseContentDisposition?: string): Promise<string> {
    const command = new GetObjectCommand({ Bucket: this.#name, Key: key, ResponseContentDisposition });
    return getSignedUrl(this.#client, command, { expiresIn: URL_SECONDS });
  }

  #put(Key: string, value: unknown, IfNoneMatch?: string): Promise<unknown> {
    return this.#client.send(
      new PutObjectCommand({
        Bucket: this.#name,
        Key,
        Body: gzipSync(JSON.stringify(value), { level: 3 }),
        ContentType: 'application/gzip',
        Metadata: { format: String(FORMAT) },
        IfNoneMatch,
      }),
    );
  }
}

/** The cell's buckets. S3 is strongly consistent, so all that can go wrong does so on the way there and back. */
import { Readable } from 'node:stream';
import {
  GetObjectCommand,
  ListObjectsV2Command,
  NoSuchKey,
  PutObjectCommand,
  S3ServiceException,
  type ServiceOutputTypes,
} from '@aws-sdk/client-s3';
import type { World } from '../world.ts';
import { MultipartBucket } from './multipart.ts';
import type { Call } from './network.ts';

interface Blob {
  bytes: Buffer;
  metadata: Record<string, string> | undefined;
  modifiedAt: number;
}

export class S3 {
  readonly cache = new MultipartBucket();
  readonly #world: World;
  /** By `bucket/key`. */
  readonly #blobs = new Map<string, Blob>();

  constructor(world: World) {
    this.#world = world;
  }

  answer(call: Call): ServiceOutputTypes {
    const { operation, command } = call;
    if ('Bucket' in command.input && command.input.Bucket === 'cache') return this.cache.answer(call);
    if (command instanceof GetObjectCommand) return this.#get(command);
    if (command instanceof PutObjectCommand) return this.#put(command);
    if (command instanceof ListObjectsV2Command) return this.#list(command);
    throw new Error(`the simulator does not model S3's ${operation}`);
  }

  #get({ input: { Bucket, Key } }: GetObjectCommand): ServiceOutputTypes {
    const blob = this.#blobs.get(`${Bucket}/${Key}`);
    if (!blob) throw new NoSuchKey({ message: `no key ${Key}`, $metadata: { httpStatusCode: 404 } });
    const Body = Object.assign(Readable.from(blob.bytes), {
      transformToByteArray: async () => blob.bytes,
      transformToString: async () => blob.bytes.toString(),
      transformToWebStream: () => ReadableStream.from([blob.bytes]),
    });
    return { $metadata: {}, Body, Metadata: blob.metadata };
  }

  #put({ input: { Bucket, Key, Body, Metadata, IfNoneMatch } }: PutObjectCommand): ServiceOutputTypes {
    if (!(Body instanceof Uint8Array)) throw new Error('the simulator takes only bytes as a body');
    const path = `${Bucket}/${Key}`;
    if (IfNoneMatch && this.#blobs.has(path)) {
      const $metadata = { httpStatusCode: 412 };
      throw new S3ServiceException({ name: 'PreconditionFailed', $fault: 'client', $metadata });
    }
    this.#blobs.set(path, {
      bytes: Buffer.from(Body),
      metadata: Metadata,
      modifiedAt: this.#world.timeline.now,
    });
    return { $metadata: {} };
  }

  #list({ input: { Bucket = '', Prefix = '' } }: ListObjectsV2Command): ServiceOutputTypes {
    const Contents = [...this.#blobs]
      .filter(([path]) => path.startsWith(`${Bucket}/${Prefix}`))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([path, blob]) => ({
        Key: path.slice(Bucket.length + 1),
        LastModified: new Date(blob.modifiedAt),
      }));
    return { $metadata: {}, Contents };
  }
}

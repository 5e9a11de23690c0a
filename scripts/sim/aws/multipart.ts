/** The cache bucket: multipart uploads, the objects that they become, and what a signed URL does to them. */
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  S3ServiceException,
  type ServiceOutputTypes,
} from '@aws-sdk/client-s3';
import { sha256 } from '../../../cells/platform/runtime/ids.ts';
import type { Call } from './network.ts';
import { s3Body } from './s3-body.ts';

export class MultipartBucket {
  /** By key. */
  readonly objects = new Map<string, string>();
  /** The one part of each open upload, by the upload's id. */
  readonly uploads = new Map<string, string | undefined>();
  #begun = 0;

  answer({ operation, command }: Call): ServiceOutputTypes {
    const $metadata = {};
    if (command instanceof CreateMultipartUploadCommand) {
      const UploadId = `upload-${++this.#begun}`;
      this.uploads.set(UploadId, undefined);
      return { $metadata, UploadId };
    }
    if (command instanceof HeadObjectCommand) {
      return { $metadata, ContentLength: this.#object(command.input.Key, 'NotFound').length };
    }
    if (command instanceof GetObjectCommand) return this.#get(command);

    if (command instanceof CompleteMultipartUploadCommand) this.#complete(command);
    else if (command instanceof DeleteObjectCommand) this.objects.delete(command.input.Key ?? '');
    else if (!(command instanceof AbortMultipartUploadCommand)) {
      throw new Error(`the simulator does not model ${operation} on the cache bucket`);
    } else if (!this.uploads.delete(command.input.UploadId ?? '')) throw refusal('NoSuchUpload');
    return { $metadata };
  }

  /** Returns the part's ETag, or nothing once its upload has ended. */
  putPart(url: string, content: string): string | undefined {
    const upload = new URL(url).searchParams.get('uploadId') ?? '';
    if (!this.uploads.has(upload)) return undefined;
    this.uploads.set(upload, content);
    return etagOf(content);
  }

  download(url: string): string | undefined {
    return this.objects.get(new URL(url).pathname.slice(1));
  }

  #complete({ input: { Key = '', UploadId = '', MultipartUpload } }: CompleteMultipartUploadCommand): void {
    if (!this.uploads.has(UploadId)) throw refusal('NoSuchUpload');
    const part = this.uploads.get(UploadId);
    if (part === undefined || MultipartUpload?.Parts?.[0]?.ETag !== etagOf(part))
      throw refusal('InvalidPart');
    this.uploads.delete(UploadId);
    this.objects.set(Key, part);
  }

  #get({ input }: GetObjectCommand): ServiceOutputTypes {
    const bytes = this.#object(input.Key, 'NoSuchKey');
    return { $metadata: {}, Body: s3Body(bytes), ContentLength: bytes.length };
  }

  #object(key: string | undefined, missing: string): Buffer {
    const content = this.objects.get(key ?? '');
    if (content === undefined) throw refusal(missing);
    return Buffer.from(content);
  }
}

/** Signing calls nothing. The SDK's presigner runs the middleware on bare input, where a call has its command. */
export function presigned(
  command: {
    input: { Bucket?: string; Key?: string; UploadId?: string };
  },
  cell: string,
): ServiceOutputTypes | undefined {
  if (command.constructor !== Object) return undefined;
  const { Bucket: bucket, Key, UploadId } = command.input;
  const query = UploadId ? { uploadId: UploadId } : { bucket };
  const output = {
    $metadata: {},
    presigned: { protocol: 'http:', hostname: `${cell}.s3.invalid`, path: `/${Key}`, query },
  };
  return output;
}

function etagOf(content: string): string {
  return sha256(content).toString('hex');
}

function refusal(name: string): S3ServiceException {
  return new S3ServiceException({ name, $fault: 'client', $metadata: {} });
}

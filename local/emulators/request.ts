/** What the emulators take and give. */
import type { Readable } from 'node:stream';

export interface AwsRequest {
  method: string;
  /** As it was sent: not decoded, and with any `..` in place. */
  path: string;
  query: Map<string, string>;
  /** By lower-case names. */
  headers: Record<string, string>;
  /** It throws at its end if it is not what was signed, so nothing may be stored before then. */
  body: AsyncIterable<Buffer> | Buffer[];
}

export interface AwsReply {
  status: number;
  headers?: Record<string, string | number>;
  body?: string | Readable;
}

/** The SDK gives its error the name `code`. */
export class AwsError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** DynamoDB's limit, which is the largest for anything but an object's bytes. */
const MAX_TEXT_BYTES = 16 * 1024 ** 2;

export async function textOf({ body }: AwsRequest): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_TEXT_BYTES)
      throw new AwsError(413, 'RequestEntityTooLarge', `a request holds at most ${MAX_TEXT_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** DynamoDB and SQS name the operation in a header, and take its input as JSON. */
export async function jsonCallOf(request: AwsRequest): Promise<{ operation: string; input: unknown }> {
  const [operation = '', text] = [request.headers['x-amz-target']?.split('.')[1], await textOf(request)];
  try {
    return { operation, input: JSON.parse(text) };
  } catch {
    throw new AwsError(400, 'SerializationException', 'the body is not JSON');
  }
}

export function jsonReply(status: number, json: object): AwsReply {
  return { status, headers: { 'content-type': 'application/x-amz-json-1.0' }, body: JSON.stringify(json) };
}

export function notEmulated(what: string): AwsError {
  return new AwsError(501, 'NotImplemented', `${what} is not emulated`);
}

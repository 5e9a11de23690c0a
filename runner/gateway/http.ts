// The little that the gateway's protocols share.
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { ApiError } from '../../protocol/core/errors.ts';

/** Room for a list of Azure's 50,000 blocks. */
const TEXT_BYTES = 8 * 1024 ** 2;

export interface Exchange {
  request: IncomingMessage;
  url: URL;
}

export interface Download {
  headers: OutgoingHttpHeaders;
  body: Readable;
}

export type Reply = { status: number; json?: object } | Download;

/** Node holds a body to its length, so limits can be applied before any of it is read. */
export function lengthOf({ headers }: IncomingMessage): number {
  if (headers['content-length'] === undefined)
    throw new ApiError('invalid', 'the request needs a Content-Length');
  return Number(headers['content-length']);
}

export function readText(request: IncomingMessage): Promise<string> {
  if (lengthOf(request) > TEXT_BYTES) throw new ApiError('too-large', `the body is over ${TEXT_BYTES} bytes`);
  return text(request);
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const body = await readText(request);
  try {
    return JSON.parse(body);
  } catch {
    throw new ApiError('invalid', 'the body is not JSON');
  }
}

export function parsed<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new ApiError('invalid', z.prettifyError(result.error).replaceAll('\n', ' '));
}

export type Method = (body: unknown) => Promise<object>;

/** One method of a Twirp service. */
export function method<T>(schema: z.ZodType<T>, answer: (input: T) => Promise<object>): Method {
  return (body) => answer(parsed(schema, body));
}

/** Protobuf's JSON spells it as a string, and accepts a number. */
export const Int64 = z.coerce.number().int().min(0);

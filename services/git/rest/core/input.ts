/** A request's path, query and body as one object, and the fields that many routes have. */
import type { IncomingMessage } from 'node:http';
import { mapValues } from 'es-toolkit';
import * as z from 'zod';
import { objectIn } from '../../../../functions/adapters/request.ts';
import { ApiError } from '../../../../protocol/core/errors.ts';
import { ObjectId } from '../../../../protocol/git/refs.ts';
import type { GitContext } from '../../core/context.ts';
import { RestError } from './errors.ts';

export const Sha = z.string().toLowerCase().pipe(ObjectId);

/** Of a check run, a release or an asset. What is no id at all is as absent as any other. */
export const Id = z.coerce.number().pipe(z.int().positive()).catch(0);

/** A path to read. It may begin with `/` or `./`, and end with `/`. */
export const LoosePath = z.string().transform((path) => path.replace(/^\.?\/|\/$|^\.$/g, ''));

export const Time = z
  .union([z.iso.datetime({ offset: true, local: true }), z.iso.date()], 'not an ISO 8601 time')
  .transform((text) => Date.parse(/T[\d:.]+$/.test(text) ? `${text}Z` : text));

/** The dashboard links to these. */
export const WebAddress = z.url({ protocol: /^https?$/, error: 'not an http or https address' }).max(2048);

/** Clients send `null`, and workflows the empty text, for what they leave out. */
export function omissible<T extends z.ZodType>(schema: T) {
  return z.preprocess((value) => (value === '' || value === null ? undefined : value), schema.optional());
}

export function ofBytes(most: number) {
  return z.string().refine((text) => Buffer.byteLength(text) <= most, `at most ${most} bytes are allowed`);
}

export function decoded(params: Record<string, string> = {}): Record<string, string> {
  try {
    return mapValues(params, (text) => decodeURIComponent(text));
  } catch {
    throw new RestError(400, 'The path is malformed');
  }
}

/** It is JSON whatever its type says, since `curl -d` calls it a form. */
export async function bodyOf(
  context: GitContext,
  request: IncomingMessage,
  most: number,
  list?: string,
): Promise<object> {
  const tooLarge = () => new RestError(413, `This request's body may take ${most} bytes`);
  if (Number(request.headers['content-length']) > most) throw tooLarge();
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    length += chunk.length;
    if (length > most) throw tooLarge();
    await context.reserve(length);
    chunks.push(chunk);
  }
  try {
    const bytes = Buffer.concat(chunks);
    const isList = list !== undefined && /^\s*\[/.test(bytes.toString());
    return objectIn(isList ? Buffer.from(`{"${list}":${bytes}}`) : bytes);
  } catch (error) {
    const isMalformed = error instanceof ApiError && error.code === 'invalid';
    throw isMalformed ? new RestError(400, `Problems parsing JSON: ${error.message}`) : error;
  }
}

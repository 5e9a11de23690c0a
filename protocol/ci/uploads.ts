/** How the bytes of a cache entry or an artifact get to S3: in parts, by signed requests. */
import * as z from 'zod';
import { route } from '../core/route.ts';

export const PART_BYTES = 8 * 1024 ** 2;
/** The cell reads a cache entry once more to hash it, and that has to fit in one invocation. */
export const ARCHIVE_BYTES = 20 * 1024 ** 3;

export const Bytes = z.int().min(0);

/** A key or a name. Any text will do, since it never becomes a path. */
export function Label(what: string, length: number): z.ZodString {
  return z
    .string()
    .min(1, `${what} cannot be empty`)
    .max(length, `${what} may have ${length} characters`)
    .refine((text) => text.isWellFormed(), `${what} is not valid Unicode`);
}

const UploadId = z.string().regex(/^[0-9a-z]{26}$/, 'not an upload id');

/** `urls` are those of the first parts. Every part but the last has `PART_BYTES`. */
export const Upload = z.object({ upload: UploadId, urls: z.array(z.string()) });
export type Upload = z.infer<typeof Upload>;

export const Commit = z.strictObject({
  upload: UploadId,
  /** What S3 answered to each part, in order. */
  etags: z.array(z.string().max(100)).max(ARCHIVE_BYTES / PART_BYTES),
});
export type Commit = z.infer<typeof Commit>;

/** S3 wants one part even of an empty object. */
export function partCount(bytes: number): number {
  return Math.max(1, Math.ceil(bytes / PART_BYTES));
}

export function partLength(bytes: number, part: number): number {
  return Math.min(PART_BYTES, bytes - part * PART_BYTES);
}

export const signParts = route({
  summary: "Get fresh URLs for some of an upload's parts, counting from 0",
  method: 'POST',
  path: '/v1/job/uploads/:upload/parts',
  access: 'job',
  input: z.strictObject({ upload: UploadId, from: z.int().min(0) }),
  reply: Upload.pick({ urls: true }),
});

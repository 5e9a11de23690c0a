/**
 * S3's buckets: an index in the store, and the bytes in files. A file is flushed before the index names it, and removed
 * only once the index on disk no longer does. A multipart object keeps its parts' files, so completing it copies nothing.
 */
import { hash, randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import type { Losses } from '../data/losses.ts';
import type { Bytes, ObjectFile, ObjectFiles } from '../data/object-files.ts';
import type { Section, Store } from '../data/store.ts';
import { AwsError } from './request.ts';

export interface Place {
  bucket: string;
  key: string;
}

/** Those that are stored with an object and sent back with it. */
export type ObjectHeaders = Record<string, string>;

export interface StoredObject {
  headers: ObjectHeaders;
  etag: string;
  bytes: number;
  modifiedAt: number;
  files: ObjectFile[];
}

interface Upload extends Place {
  headers: ObjectHeaders;
}

export interface Condition {
  ifMatch?: string;
  ifNoneMatch?: string;
}

const MIN_PART_BYTES = 5 * 1024 ** 2;

export class Buckets {
  readonly #store: Store;
  readonly #files: ObjectFiles;
  readonly #names: Section<true>;
  /** By `BUCKET/KEY`. */
  readonly #objects: Section<StoredObject>;
  readonly #uploads: Section<Upload>;
  /** By `UPLOAD/NUMBER`. */
  readonly #parts: Section<ObjectFile>;

  constructor(store: Store, files: ObjectFiles) {
    this.#store = store;
    this.#files = files;
    this.#names = store.section('buckets');
    this.#objects = store.section('objects');
    this.#uploads = store.section('uploads');
    this.#parts = store.section('parts');
  }

  names(): string[] {
    return Array.from(this.#names.entries(), ([name]) => name);
  }

  create(bucket: string): void {
    if (!this.#names.get(bucket)) this.#names.put(bucket, true);
  }

  find(place: Place): StoredObject | undefined {
    return this.#objects.get(this.#keyOf(place));
  }

  read({ files }: StoredObject, start: number, end: number): Readable {
    return this.#files.read(files, start, end);
  }

  *list(bucket: string, prefix: string, after: string): Generator<[key: string, StoredObject]> {
    const [start, skipped] = [this.#keyOf({ bucket, key: prefix }), `${bucket}/${after}`];
    const range =
      Buffer.compare(Buffer.from(start), Buffer.from(skipped)) > 0 ? { gte: start } : { gt: skipped };
    for (const [key, object] of this.#objects.entries(range)) {
      if (!key.startsWith(start)) return;
      yield [key.slice(bucket.length + 1), object];
    }
  }

  /** Returns its ETag. */
  async put(
    place: Place,
    content: Bytes,
    { headers, modifiedAt, ...condition }: Condition & { headers: ObjectHeaders; modifiedAt?: number },
  ): Promise<string> {
    return this.#withNewFile(content, (file) =>
      this.#replace(place, condition, {
        headers,
        etag: `"${file.md5}"`,
        bytes: file.bytes,
        modifiedAt: modifiedAt ?? Date.now(),
        files: [file],
      }),
    );
  }

  delete(bucket: string, keys: string[]): void {
    this.#commit(() =>
      keys.flatMap((key) => {
        const files = this.find({ bucket, key })?.files ?? [];
        this.#objects.delete(this.#keyOf({ bucket, key }));
        return files;
      }),
    );
  }

  beginUpload(place: Place, headers: ObjectHeaders, id: string = randomUUID()): string {
    this.#keyOf(place);
    this.#uploads.put(id, { ...place, headers });
    return id;
  }

  /** Returns its ETag. */
  putPart(place: Place, id: string, number: number, content: Bytes): Promise<string> {
    return this.#withNewFile(content, (file) => {
      this.#upload(place, id);
      const earlier = this.#parts.get(`${id}/${number}`);
      this.#parts.put(`${id}/${number}`, file);
      return earlier ? [earlier] : [];
    });
  }

  /** Returns the object's ETag. */
  completeUpload(
    place: Place,
    id: string,
    parts: { number: number; etag: string }[],
    condition: Condition,
  ): string {
    const { headers } = this.#upload(place, id);
    const files = parts.map(({ number, etag }, n) => {
      if (number <= (parts[n - 1]?.number ?? 0))
        throw new AwsError(400, 'InvalidPartOrder', 'the parts are not in ascending order');
      const file = this.#parts.get(`${id}/${number}`);
      if (file?.md5 !== etag.replaceAll('"', ''))
        throw new AwsError(400, 'InvalidPart', `no part ${number} with that ETag was uploaded`);
      if (file.bytes < MIN_PART_BYTES && n < parts.length - 1)
        throw new AwsError(400, 'EntityTooSmall', `part ${number} is under ${MIN_PART_BYTES} bytes`);
      return file;
    });
    const etag = `"${hash('md5', Buffer.from(files.map(({ md5 }) => md5).join(''), 'hex'))}-${files.length}"`;
    const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
    const used = new Set(files.map(({ name }) => name));
    this.#commit(() => [
      ...this.#replace(place, condition, { headers, etag, bytes, modifiedAt: Date.now(), files }),
      ...this.#endUpload(id).filter(({ name }) => !used.has(name)),
    ]);
    return etag;
  }

  abortUpload(place: Place, id: string): void {
    this.#upload(place, id);
    this.#commit(() => this.#endUpload(id));
  }

  /** An object or a part whose file is not intact is a loss, and leaves the index. Files that it does not name are removed. */
  async check(losses: Losses): Promise<void> {
    const listed = new Set<string>();
    const check = (file: ObjectFile, owner: string) => {
      listed.add(file.name);
      return this.#files.check(file, owner, losses);
    };
    // They wait until the index has been read, and until removing files has made room.
    const changes: (() => void)[] = [];
    for (const [key, object] of this.#objects.entries()) {
      const files: (ObjectFile | undefined)[] = [];
      for (const file of object.files) files.push(await check(file, key));
      if (!files.every((file) => file !== undefined)) changes.push(() => this.#objects.delete(key));
      else if (files.some((file, n) => file !== object.files[n]))
        changes.push(() => this.#objects.put(key, { ...object, files }));
    }
    for (const [key, file] of this.#parts.entries())
      if (!(await check(file, 'a part of an upload'))) changes.push(() => this.#parts.delete(key));
    this.#files.removeAllBut(listed);
    this.#store.transaction(() => {
      for (const change of changes) change();
    });
  }

  /** Returns the files of the object that was there. */
  #replace(place: Place, { ifMatch, ifNoneMatch }: Condition, object: StoredObject): ObjectFile[] {
    const earlier = this.find(place);
    if (ifMatch && !earlier) throw noSuchKey();
    if ((ifNoneMatch && earlier) || (ifMatch && ifMatch !== earlier?.etag))
      throw new AwsError(412, 'PreconditionFailed', 'the object is not as the condition asks');
    this.#objects.put(this.#keyOf(place), object);
    return earlier?.files ?? [];
  }

  /** Returns the files of its parts. */
  #endUpload(id: string): ObjectFile[] {
    const parts = [...this.#parts.entries({ gt: `${id}/`, lt: `${id}/~` })];
    for (const [key] of parts) this.#parts.delete(key);
    this.#uploads.delete(id);
    return parts.map(([, file]) => file);
  }

  /** Returns the file's ETag. */
  async #withNewFile(content: Bytes, change: (file: ObjectFile) => ObjectFile[]): Promise<string> {
    const file = await this.#files.write(content);
    try {
      this.#commit(() => change(file));
      return `"${file.md5}"`;
    } catch (error) {
      await this.#files.remove([file]);
      throw error;
    }
  }

  /** `change` returns the files that the index no longer names. */
  #commit(change: () => ObjectFile[]): void {
    const unused = this.#store.transaction(change);
    if (unused.length === 0) return;
    // What is left now, the next start removes.
    this.#store
      .flushed()
      .then(() => this.#files.remove(unused))
      .catch(() => {});
  }

  #upload({ bucket, key }: Place, id: string): Upload {
    const upload = this.#uploads.get(id);
    if (upload?.bucket === bucket && upload.key === key) return upload;
    throw new AwsError(404, 'NoSuchUpload', 'the upload has ended, or never began');
  }

  #keyOf({ bucket, key }: Place): string {
    if (!this.#names.get(bucket)) throw new AwsError(404, 'NoSuchBucket', `there is no bucket ${bucket}`);
    return `${bucket}/${key}`;
  }
}

export function noSuchKey(): AwsError {
  return new AwsError(404, 'NoSuchKey', 'there is no such object');
}

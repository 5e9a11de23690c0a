/** Every change to a repository's refs and objects is a push. */
import { Readable } from 'node:stream';
import * as z from 'zod';
import { randomId } from '../../../../cells/platform/runtime/ids.ts';
import { type Identity, noreplyIdentity } from '../../../../protocol/git/commit-text.ts';
import { NewObjects } from '../../../../protocol/git/new-objects.ts';
import { BYPASS } from '../../../../protocol/git/protection.ts';
import { NO_OBJECT, type RefUpdate } from '../../../../protocol/git/refs.ts';
import { pushAs } from '../../core/pushing.ts';
import type { GitReader } from '../plumbing/reader.ts';
import { RestError, unprocessable } from './errors.ts';
import { omissible } from './input.ts';
import { type RepositoryCall, signedIn, writes } from './route.ts';

const TRIES = 10;

/** The options of a route that pushes. */
export const PUSHES = { ...writes('contents'), operation: 'push' } as const;

/** A body that carries files. It is held in memory, so larger ones must come by `git push`. */
export const FILES_BYTES = 32 << 20;

const Line = z
  .string()
  .trim()
  .min(1)
  .max(1000)
  .regex(/^[^<>\n\0]*$/, 'it cannot hold "<", ">" or a line break');

export const Message = z.string().regex(/^[^\0]*$/, 'it cannot hold a zero byte');

export const Person = omissible(
  z.object({
    name: omissible(Line),
    email: omissible(Line),
    date: omissible(
      z.iso.datetime({ offset: true }).refine((date) => Date.parse(date) >= 0, 'git has no time before 1970'),
    ),
  }),
);

/** Node would skip what is not base 64, and so store something else than was meant. */
export function bytesOf(base64: string): Buffer {
  if (/[^A-Za-z0-9+/=\s]|=\s*[^=\s]/.test(base64)) unprocessable('content is not valid Base64');
  return Buffer.from(base64, 'base64');
}

/** What is not given is the caller's, and now. */
export function identityOf(call: RepositoryCall, given: z.infer<typeof Person> = {}): Identity {
  const own = noreplyIdentity(signedIn(call).pusher.login, call.url.hostname, call.context.cell.clock.now());
  return {
    name: given.name ?? own.name,
    email: given.email ?? own.email,
    at: given.date ? Date.parse(given.date) : own.at,
    zone: /[+-]\d\d:\d\d$/.exec(given.date ?? '')?.[0].replace(':', '') ?? own.zone,
  };
}

/** Returns why the ref was not changed, if it was not. */
async function push(
  call: RepositoryCall,
  objects: NewObjects,
  updates: RefUpdate[],
): Promise<string | undefined> {
  const { cell, store, signal } = call.context;
  const request = {
    id: randomId(cell.random, 26),
    pusher: signedIn(call).pusher,
    signal,
    updates,
    atomic: true,
    options: call.query.get(BYPASS) === 'true' ? [BYPASS] : [],
    pack: Readable.from(objects.pack()),
  };
  const { unpackError, results } = await pushAs({ cell, store }, call, request);
  return unpackError ? unprocessable(unpackError) : results[0]?.refusal;
}

/** Stores objects that no ref names yet. */
export async function storeObjects<T>(
  call: RepositoryCall,
  make: (objects: NewObjects) => T | Promise<T>,
): Promise<T> {
  const objects = new NewObjects();
  const made = await make(objects);
  await push(call, objects, []);
  return made;
}

/**
 * `decide` gives the ref's new value, or `NO_OBJECT` to delete it. If another push changes the ref meanwhile, it
 * decides again.
 */
export async function changeRef<T extends { after: string }>(
  call: RepositoryCall,
  ref: string,
  decide: (git: GitReader, before: string | undefined, objects: NewObjects) => Promise<T>,
): Promise<T> {
  let git = await call.open();
  for (let tries = 0; tries < TRIES; tries++) {
    const [before, objects] = [git.refs.get(ref), new NewObjects()];
    const decision = await decide(git, before, objects);
    if (decision.after === before) return decision;
    const refusal = await push(call, objects, [{ ref, before: before ?? NO_OBJECT, after: decision.after }]);
    if (refusal === undefined) return decision;
    git = await call.open();
    if (git.refs.get(ref) === before) unprocessable(`${ref} was not changed: ${refusal}`);
  }
  throw new RestError(409, `${ref} keeps changing. Try again`);
}

/** Mirrors: hosted repositories that follow one on another host, and take no other change. */
import * as z from 'zod';
import { isLoopback } from '../core/cells.ts';
import { route } from '../core/route.ts';
import { NewRepository, RepositoryObject, RepositoryPath } from './repository-routes.ts';

const SourceUrl = z
  .url({
    protocol: /^https?$/,
    abort: true,
    error:
      "a mirror's source is an https:// or http:// address, since the cell itself fetches it. Without --mirror, an import copies a path or an SSH address once",
  })
  .max(2000)
  .refine(
    (url) => !new URL(url).username && !new URL(url).password,
    "a source's address holds no user or password: give those as its credential, which on the command line is --token-file",
  )
  .refine((url) => !/[?#]/.test(url), "a source's address has no query")
  .transform((url) => new URL(url).href.replace(/\/+$/, ''));

const Credential = z.strictObject({
  /** GitHub and GitLab take any beside a token. */
  username: z
    .string()
    .regex(/^[^\p{Cc}:]{1,200}$/u, 'a user name has up to 200 characters, and no colon')
    .default('x-access-token'),
  password: z.string().regex(/^\P{Cc}{1,4000}$/u, 'a token is one line of up to 4,000 characters'),
});
export type Credential = z.infer<typeof Credential>;

export const MirrorSource = z
  .strictObject({ url: SourceUrl, credential: Credential.optional() })
  .refine(({ url, credential }) => !credential || url.startsWith('https:') || isLoopback(new URL(url)), {
    error: 'a credential is sent only to an https:// address',
    when: ({ issues }) => issues.length === 0,
  });
export type MirrorSource = z.infer<typeof MirrorSource>;

const onMirror = { about: 'hosted', audit: true, reply: RepositoryObject } as const;

export const createMirror = route({
  summary:
    'Create a read-only repository that follows one on another host. A person who does becomes its admin',
  method: 'POST',
  path: '/v1/mirrors',
  access: 'write',
  about: 'tenant',
  audit: true,
  input: NewRepository.omit({ defaultBranch: true }).extend({ source: MirrorSource }),
  reply: RepositoryObject,
});

export const syncMirror = route({
  ...onMirror,
  summary: 'Bring a mirror up to date now. It answers at once, and starts a mirror again that has given up',
  method: 'POST',
  path: '/v1/repos/:owner/:repo/mirror/sync',
  access: 'write',
  audit: false,
  input: RepositoryPath,
});

export const setMirrorSource = route({
  ...onMirror,
  summary: "Replace a mirror's address and its credential",
  method: 'PUT',
  path: '/v1/repos/:owner/:repo/mirror',
  access: 'repository-admin',
  input: RepositoryPath.extend({ source: MirrorSource }),
});

export const stopMirror = route({
  ...onMirror,
  summary: 'Make a mirror an ordinary repository, for good, and forget its credential',
  method: 'DELETE',
  path: '/v1/repos/:owner/:repo/mirror',
  access: 'repository-admin',
  input: RepositoryPath,
});

/** Creating, listing, changing and removing hosted repositories. Their contents are served by the git service. */
import * as z from 'zod';
import { EventId, Repository, TenantName } from '../core/names.ts';
import { Cursor, Nothing, pageSize, route } from '../core/route.ts';
import { MirrorStatus } from './mirror-status.ts';
import { isRefName } from './ref-names.ts';
import { RepositoryName } from './repositories.ts';

/** GitHub's repository object. These are the fields that Waggle's own clients read. */
export const RepositoryObject = z.looseObject({
  id: z.int(),
  name: z.string(),
  full_name: z.string(),
  description: z.string().nullable(),
  default_branch: z.string(),
  /** Waggle's own: those that search covers besides the default branch. */
  search_branches: z.array(z.string()).optional(),
  private: z.boolean(),
  archived: z.boolean(),
  mirror_url: z.string().nullish(),
  /** Waggle's own: how a mirror is doing. Only the routes under `/v1` give it. */
  mirror: MirrorStatus.optional(),
  clone_url: z.string(),
  ssh_url: z.string(),
  html_url: z.string(),
  url: z.string(),
  permissions: z.looseObject({ admin: z.boolean(), push: z.boolean(), pull: z.boolean() }),
});
export type RepositoryObject = z.infer<typeof RepositoryObject>;

export const RepositoryPath = z.strictObject({
  owner: z.string().toLowerCase().pipe(TenantName),
  repo: RepositoryName,
});
export type RepositoryPath = z.infer<typeof RepositoryPath>;

const BranchName = z
  .string()
  .refine(
    (branch) => isRefName(`refs/heads/${branch}`) && !/^(-|refs\/|HEAD$)/.test(branch),
    'not a branch name',
  );

const SEARCH_BRANCHES = 20;

const Options = z.object({
  description: z.string().max(350).optional(),
  defaultBranch: BranchName.optional(),
  /** Whoever can reach the git service may then read it. Only a tenant's admin may set this. */
  public: z.boolean().optional(),
});

export const NewRepository = z.strictObject({
  name: RepositoryName,
  /** Chosen by the sender. Sending one twice makes one repository. */
  requestId: EventId.optional(),
  ...Options.shape,
  /** Share the secrets, variables, environments, caches and rights of this one. Only a tenant's admin may set it. */
  inherits: Repository.optional(),
});
export type NewRepository = z.infer<typeof NewRepository>;

export const createRepository = route({
  summary: 'Create an empty repository. A person who does becomes its admin',
  method: 'POST',
  path: '/v1/repos',
  access: 'write',
  about: 'tenant',
  audit: true,
  input: NewRepository,
  reply: RepositoryObject,
});

export const listHostedRepositories = route({
  summary: 'The hosted repositories that the caller may read, by name',
  method: 'GET',
  path: '/v1/repos',
  access: 'read',
  about: 'list',
  input: z.strictObject({ limit: pageSize(100, 100), after: Cursor }),
  reply: z.object({ repositories: z.array(RepositoryObject), next: Cursor }),
});

export const getRepository = route({
  summary: 'A hosted repository, also by a former name',
  method: 'GET',
  path: '/v1/repos/:owner/:repo',
  access: 'read',
  about: 'hosted',
  input: RepositoryPath,
  reply: RepositoryObject,
});

export const RepositoryChange = Options.extend({
  name: RepositoryName.optional(),
  archived: z.boolean().optional(),
  /** Let the jobs of the tenant's other private repositories use its actions, workflows and commits. */
  shared: z.boolean().optional(),
  /** All the branches that search is to cover besides the default one. They need not exist yet. */
  searchBranches: z
    .array(BranchName)
    .max(SEARCH_BRANCHES, `search covers at most ${SEARCH_BRANCHES} further branches of a repository`)
    .optional(),
});
export type RepositoryChange = z.infer<typeof RepositoryChange>;

export const changeRepository = route({
  summary: 'Rename or archive a repository, or change its other settings. Those not given are kept',
  method: 'POST',
  path: '/v1/repos/:owner/:repo/settings',
  access: 'repository-admin',
  about: 'hosted',
  audit: true,
  input: RepositoryPath.extend(RepositoryChange.shape),
  reply: RepositoryObject,
});

export const removeRepository = route({
  summary: 'Remove a repository. Its name is free at once, and its data is deleted in the background',
  method: 'DELETE',
  path: '/v1/repos/:owner/:repo',
  access: 'repository-admin',
  about: 'hosted',
  audit: true,
  input: RepositoryPath,
  reply: Nothing,
});

export const getGitAddresses = route({
  summary: "Where the tenant's repositories are reached, over HTTP and over SSH",
  method: 'GET',
  path: '/v1/git-addresses',
  access: 'read',
  about: 'tenant',
  input: z.strictObject({}),
  reply: z.object({ server: z.string(), ssh: z.string() }),
});

/** The repositories that a cell hosts. Each is named `TENANT/NAME`. */
import * as z from 'zod';
import { Instant, Repository } from '../core/names.ts';
import { Protection } from './protection.ts';

export const RepositoryName = z
  .string()
  .regex(/^[\w.-]{1,100}$/, 'a repository name is 1 to 100 letters, digits, dots, hyphens or underscores')
  .refine(
    (name) => !/^\.\.?$|\.git$/i.test(name),
    'a repository name cannot be "." or "..", or end in ".git"',
  );

export const RepositoryRole = z.enum(['none', 'read', 'write', 'admin']);
export type RepositoryRole = z.infer<typeof RepositoryRole>;

export function includesRole(held: RepositoryRole, needed: RepositoryRole): boolean {
  return RepositoryRole.options.indexOf(held) >= RepositoryRole.options.indexOf(needed);
}

export const HostedRepository = z.object({
  /** It never changes, and no later repository has it. It lies above the ids that GitHub gives out. */
  id: z.int(),
  tenant: z.string(),
  name: RepositoryName,
  description: z.string(),
  defaultBranch: z.string(),
  /** Those that search covers besides the default branch. */
  searchBranches: z.array(z.string()).optional(),
  public: z.boolean(),
  archived: z.boolean(),
  /** The jobs of the tenant's other private repositories may use it. */
  shared: z.boolean().optional(),
  /** The repository on GitHub, or of uploaded runs, whose secrets, caches and rights a tenant's admin gave it. */
  inherits: Repository.optional(),
  /** The address of the repository that it follows, if it is a mirror. */
  mirrorOf: z.string().optional(),
  protections: z.array(Protection).optional(),
  createdAt: Instant,
  updatedAt: Instant,
});
export type HostedRepository = z.infer<typeof HostedRepository>;

export function fullNameOf({ tenant, name }: Pick<HostedRepository, 'tenant' | 'name'>): string {
  return `${tenant}/${name}`;
}

/** Why nobody may change it, if that is so. */
export function whyReadOnly(repository: HostedRepository): string | undefined {
  if (repository.archived) return `${fullNameOf(repository)} is archived`;
  return repository.mirrorOf && `${fullNameOf(repository)} is a mirror of ${repository.mirrorOf}`;
}

/** For a job that was refused another of its tenant's repositories. It does not tell whether that one exists. */
export function shareAdvice(fullName: string, { restricted }: { restricted: boolean }): string {
  if (restricted)
    return 'The run of a change that was proposed through refs/for/ can use only public repositories';
  return `If ${fullName} is private, "waggle repo share ${fullName}" lets the tenant's private repositories use it`;
}

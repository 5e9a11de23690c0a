import * as z from 'zod';
import { Strings } from '../core/names.ts';
import { Nothing, route } from '../core/route.ts';

export const GitHubToken = z.object({
  token: z.string(),
  /** What GitHub has granted, by the App's names. */
  permissions: Strings,
  /** From then on, asking again gives a new one. This one stays valid for the rest of its hour. */
  renewInMs: z.number(),
});
export type GitHubToken = z.infer<typeof GitHubToken>;

export const getGitHubToken = route({
  summary: 'Get the GITHUB_TOKEN of a job that came from GitHub. It is revoked when the attempt ends',
  method: 'POST',
  path: '/v1/lease/github/token',
  access: 'lease',
  input: Nothing,
  reply: GitHubToken,
});

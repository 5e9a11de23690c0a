// `pull_request_target` and `workflow_run` have the repository's secrets. As the real action does, checkout
// keeps a fork's code away from them unless the workflow says that it knows.
import * as z from 'zod';
import type { JsonObject } from '../../protocol/core/names.ts';
import type { Target } from '../git/refs.ts';

const Repository = z.object({ full_name: z.string() }).nullable();

const Privileged = z.union([
  z
    .object({
      event_name: z.literal('pull_request_target'),
      event: z.object({
        pull_request: z.object({
          head: z.object({ repo: Repository, sha: z.string() }),
          merge_commit_sha: z.string().nullish(),
        }),
      }),
    })
    .transform(({ event: { pull_request: pull } }) => ({
      from: pull.head.repo,
      commits: [pull.head.sha, pull.merge_commit_sha],
    })),
  z
    .object({
      event_name: z.literal('workflow_run'),
      event: z.object({ workflow_run: z.object({ head_repository: Repository, head_sha: z.string() }) }),
    })
    .transform(({ event: { workflow_run: run } }) => ({
      from: run.head_repository,
      commits: [run.head_sha],
    })),
]);

export function isForkCode(github: JsonObject, repository: string, { ref = '', commit }: Target): boolean {
  const cause = Privileged.safeParse(github).data;
  const fork = cause?.from?.full_name.toLowerCase();
  // What the run itself is for has been merged already.
  if (!cause || fork === String(github.repository).toLowerCase() || commit === github.sha) return false;
  return repository.toLowerCase() === fork || ref.startsWith('refs/pull/') || cause.commits.includes(commit);
}

// A change that was proposed to a hosted repository names a fork as its head, which does not exist: its commits are in
// the repository itself. Looked up on GitHub, that name could be a stranger's.
import * as z from 'zod';
import { sameName } from '../../workflow/core/template.ts';
import type { CheckoutContext } from './context.ts';
import type { CheckoutInputs } from './inputs.ts';

const Fork = z.object({ full_name: z.string(), fork: z.literal(true) });

const Head = z.union([
  z
    .object({ pull_request: z.object({ head: z.object({ repo: Fork, ref: z.string(), sha: z.string() }) }) })
    .transform(({ pull_request }) => pull_request.head),
  z
    .object({
      workflow_run: z.object({ head_repository: Fork, head_branch: z.string(), head_sha: z.string() }),
    })
    .transform(({ workflow_run: run }) => ({
      repo: run.head_repository,
      ref: run.head_branch,
      sha: run.head_sha,
    })),
]);

/** The same checkout, from where the proposal's commits are. */
export function withProposalResolved(
  inputs: CheckoutInputs,
  { hosted, github, own }: CheckoutContext,
): CheckoutInputs {
  const head = hosted && Head.safeParse(github.event).data;
  if (!head || !sameName(inputs.repository, head.repo.full_name)) return inputs;
  const namesHead = ['', head.ref, `refs/heads/${head.ref}`].includes(inputs.ref);
  return { ...inputs, repository: own.repository, ref: namesHead ? head.sha : inputs.ref };
}

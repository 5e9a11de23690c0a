import { noPull, readPull } from '../../../../cells/pulls/core/record.ts';
import { requirementsOf } from '../../../../cells/pulls/requirements/requirements.ts';
import { getRequirements } from '../../../../protocol/pulls/requirements.ts';
import { json } from '../core/replies.ts';
import { reads, repositoryRoute } from '../core/route.ts';

export const requirementsRoute = repositoryRoute(
  `GET ${getRequirements.path}`,
  { ...reads('pull-requests'), input: getRequirements.input },
  async ({ pull_number: number }, { context: { cell, store }, repository }) => {
    const pull = (await readPull(cell, repository, number)) ?? noPull(number);
    await using copy = await store.open(repository);
    return json(await requirementsOf(cell, copy, repository, pull));
  },
);

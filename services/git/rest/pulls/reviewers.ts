/** The people and teams whose review a pull request waits for. */
import { unionWith } from 'es-toolkit';
import pMap from 'p-map';
import * as z from 'zod';
import { findMember } from '../../../../cells/identity/members.ts';
import { readTeams } from '../../../../cells/identity/people/teams.ts';
import { userWithLogin } from '../../../../cells/identity/people/users.ts';
import { FAN_OUT } from '../../../../cells/platform/runtime/batches.ts';
import { changePull } from '../../../../cells/pulls/core/change.ts';
import { pullObject, reviewersOf } from '../../../../cells/pulls/core/github-objects.ts';
import { isSame, type Pull, type Reviewer } from '../../../../cells/pulls/core/pull.ts';
import { requireOwnOrWriter } from '../../../../cells/pulls/reviews/writing.ts';
import { roleOn } from '../../../../cells/repositories/rights.ts';
import { LIMITS } from '../../../../protocol/core/limits.ts';
import { fullNameOf } from '../../../../protocol/git/repositories.ts';
import { unprocessable } from '../core/errors.ts';
import { json } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute } from '../core/route.ts';
import { OnPull, participantOf, pullOf, takesPart, viewOf } from './calls.ts';

const Names = z
  .array(z.string().max(100))
  .max(LIMITS.pullReviewers)
  .nullish()
  .transform((names) => names ?? []);
const Requested = OnPull.extend({ reviewers: Names, team_reviewers: Names });
type Requested = z.infer<typeof Requested>;

const WRITING = { ...takesPart('pull-requests'), input: Requested };

/** A team may be written `TENANT/NAME`, as in CODEOWNERS. */
const teamName = ({ repository }: RepositoryCall, name: string) =>
  name.toLowerCase().replace(`${repository.tenant}/`, '');

/** The words are GitHub's, which scripts compare. */
function refuse(name: string, { repository }: RepositoryCall): never {
  return unprocessable(
    `Reviews may only be requested from collaborators. ${name} is not a collaborator of the ${fullNameOf(repository)} repository.`,
  );
}

async function reviewersNamed(
  call: RepositoryCall,
  { reviewers, team_reviewers }: Requested,
): Promise<Reviewer[]> {
  const {
    context: { cell },
    repository,
  } = call;
  const personNamed = async (login: string): Promise<Reviewer> => {
    const user = await userWithLogin(cell, repository.tenant, login);
    const member = user && (await findMember(cell, repository.tenant, user.id));
    if (!member || (await roleOn(cell, member, repository)) === 'none') return refuse(login, call);
    return { kind: 'user', id: member.user.id, name: member.user.login };
  };
  const { teams } = await readTeams(cell, repository.tenant);
  const teamNamed = (given: string): Reviewer => {
    const { id, name } =
      teams.find((team) => team.name.toLowerCase() === teamName(call, given)) ?? refuse(given, call);
    return { kind: 'team', id, name };
  };
  return [...(await pMap(reviewers, personNamed, FAN_OUT)), ...team_reviewers.map(teamNamed)];
}

async function withReviewers(call: RepositoryCall, number: number, choose: (pull: Pull) => Reviewer[]) {
  const who = participantOf(call);
  const pull = await changePull(call.context.cell, call.repository, number, (pull) => {
    requireOwnOrWriter(who, pull, 'pull request');
    return { pull: { ...pull, reviewers: choose(pull) }, by: who.author };
  });
  return pullObject(await viewOf(call), pull);
}

export const reviewerRoutes = [
  repositoryRoute(
    'GET /pulls/:number/requested_reviewers',
    { ...reads('pull-requests'), input: OnPull },
    async ({ number }, call) => {
      const pull = await pullOf(call, number);
      return json({
        users: reviewersOf(call.links, pull, 'user'),
        teams: reviewersOf(call.links, pull, 'team'),
      });
    },
  ),

  repositoryRoute('POST /pulls/:number/requested_reviewers', WRITING, async (input, call) => {
    // Before any name is looked up, so that a refusal tells a reader nothing of other people's rights.
    requireOwnOrWriter(participantOf(call), await pullOf(call, input.number), 'pull request');
    const asked = await reviewersNamed(call, input);
    const pull = await withReviewers(call, input.number, ({ author, reviewers }) => {
      if (asked.some((reviewer) => isSame(reviewer, author)))
        unprocessable('Review cannot be requested from pull request author.');
      return unionWith(reviewers, asked, isSame);
    });
    return json(pull, 201);
  }),

  // By the names that it shows, so that somebody who has left the tenant can be removed.
  repositoryRoute(
    'DELETE /pulls/:number/requested_reviewers',
    WRITING,
    async ({ number, reviewers, team_reviewers }, call) => {
      const names = {
        user: reviewers.map((login) => login.toLowerCase()),
        team: team_reviewers.map((name) => teamName(call, name)),
      };
      const stays = ({ kind, name }: Reviewer) => !names[kind].includes(name.toLowerCase());
      return json(await withReviewers(call, number, (pull) => pull.reviewers.filter(stays)));
    },
  ),
];

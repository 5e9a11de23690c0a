/** Who is behind an event, as far as the git host's payload tells. */
import * as z from 'zod';

/** `repo` is null once a fork has been deleted. */
const Head = z.object({ full_name: z.string() }).nullable();
const PullRequest = z.object({ pull_request: z.object({ head: z.object({ repo: Head }) }) });
const WorkflowRun = z.object({ workflow_run: z.object({ head_repository: Head }) });

/** These run the base repository's workflows, so they keep its secrets even when a fork caused them. */
const BASE_SIDE_EVENTS = new Set(['pull_request_target', 'workflow_run']);

const Dependabot = z.object({ sender: z.object({ login: z.literal('dependabot[bot]') }) });
/** When Dependabot causes these, they run a dependency's new code, and GitHub treats them as a fork's. */
const RUNS_ITS_CHANGE = /^(push|create|deployment(_status)?|pull_request(_review(_comment)?)?)$/;

interface Origin {
  /** The other repository whose change caused the event. */
  fork?: string;
  /** A fork wrote the workflows, or Dependabot the change: they get no secrets and may write nothing. */
  restricted: boolean;
}

export function originOf(repository: string, event: string, payload: unknown): Origin {
  const pullRequest = PullRequest.safeParse(payload).data?.pull_request;
  const head = pullRequest
    ? pullRequest.head.repo
    : WorkflowRun.safeParse(payload).data?.workflow_run.head_repository;
  const name = head === null ? '(deleted)' : head?.full_name.toLowerCase();
  if (name === undefined || name === repository.toLowerCase())
    return { restricted: RUNS_ITS_CHANGE.test(event) && Dependabot.safeParse(payload).success };
  return { fork: name, restricted: !BASE_SIDE_EVENTS.has(event) };
}

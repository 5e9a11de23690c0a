import { isObject } from '../core/template.ts';

interface RunFacts {
  /** `owner/name`. */
  repository: string;
  event: string;
  payload: Record<string, unknown>;
  ref: string;
  refProtected?: boolean;
  sha: string;
  actor: string;
  /** The outermost workflow. A `Workflow` will do. */
  workflow: { file: string; name?: string };
  runId: string;
  runNumber: number;
  runAttempt: number;
  /** The git host's, where that is not github.com. */
  addresses?: typeof GITHUB_COM;
}

const GITHUB_COM = {
  server: 'https://github.com',
  api: 'https://api.github.com',
  graphql: 'https://api.github.com/graphql',
};

/** The value at a path in an event's payload, whose shape nothing guarantees. */
export function payloadText(payload: unknown, ...path: string[]): string | undefined {
  const value = path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), payload);
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}

/** The `github` context as far as it is known before a runner has the job. As on GitHub, numbers are strings. */
export function githubContext(facts: RunFacts): Record<string, unknown> {
  const { repository, event, payload, ref, sha, actor, workflow, addresses = GITHUB_COM } = facts;
  const pullRequest = event === 'pull_request' || event === 'pull_request_target';
  const branch = (side: string): string =>
    (pullRequest && payloadText(payload, 'pull_request', side, 'ref')) || '';
  return {
    event_name: event,
    event: payload,
    ref,
    ref_name: ref.replace(/^refs\/[^/]+\//, ''),
    ref_type: ref.startsWith('refs/tags/') ? 'tag' : 'branch',
    ref_protected: facts.refProtected ?? false,
    head_ref: branch('head'),
    base_ref: branch('base'),
    sha,
    repository,
    repository_id: payloadText(payload, 'repository', 'id') ?? '',
    repository_owner: repository.split('/')[0],
    repository_owner_id: payloadText(payload, 'repository', 'owner', 'id') ?? '',
    repositoryUrl: `git://${new URL(addresses.server).host}/${repository}.git`,
    actor,
    actor_id: payloadText(payload, 'sender', 'id') ?? '',
    triggering_actor: actor,
    workflow: workflow.name ?? workflow.file,
    workflow_ref: `${repository}/${workflow.file}@${ref}`,
    workflow_sha: sha,
    run_id: facts.runId,
    run_number: String(facts.runNumber),
    run_attempt: String(facts.runAttempt),
    retention_days: '90',
    secret_source: 'Actions',
    server_url: addresses.server,
    api_url: addresses.api,
    graphql_url: addresses.graphql,
  };
}

/** Octokit for the git service. It holds every reply to GitHub's OpenAPI description. */
import { Octokit } from '@octokit/rest';
import { expect } from 'vitest';
import { operationOf } from '../github/stand-in/openapi.ts';
import type { GitHost } from '../support/git-service.ts';

export type TestRepository = Awaited<ReturnType<typeof newRepository>>;

const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

/** Octokit's own routes, the most literal first. `paginate` and `upload_url` hide which one a request is for. */
const TEMPLATES = Object.values(new Octokit().rest)
  .flatMap((group) => Object.keys(group).map((name) => group[name].endpoint.DEFAULTS))
  .map(({ method, url }) => ({ method, path: url.replace(/\{\?.*/, '') }))
  .map((route) => ({ ...route, pattern: new RegExp(`^${route.path.replace(/\{\w+\}/g, '[^/]*')}$`) }))
  .sort((a, b) => a.path.split('{').length - b.path.split('{').length);

function routeOf({ method, url }) {
  const path = url.replace(/^http.*?\/api\/(v3|uploads)/, '').replace(/\{?\?.*/, '');
  const isTemplate = path.includes('{');
  return `${method} ${isTemplate ? path : TEMPLATES.find((each) => each.method === method && each.pattern.test(path)).path}`;
}

/** Waggle's own fields, and what GitHub too gives against its description, such as `null` for an outdated comment's place. */
const DEPARTURES = [
  /\/labels\/\d+\/archived_at is not in/,
  /^\/(conflicts|diff_base_sha|requested_teams\/\d+\/parent) is not in/,
  /^(\/\d+)?\/(line|position) must be integer/,
  /^\/\d+\/(before|after|from|to|reason|message|label\/\w+) is not in/,
];

export function octokitFor(api: string, auth?: string) {
  // Some of Octokit's methods have GitHub's own hosts built in.
  const onlyHere = (url, init) =>
    url.startsWith(new URL(api).origin) ? fetch(url, init) : Promise.reject(new Error(`not here: ${url}`));
  const octokit = new Octokit({ baseUrl: api, auth, log: SILENT, request: { fetch: onlyHere } });
  octokit.hook.after('request', ({ status, data, headers }, request) => {
    if (!headers['content-type']?.startsWith('application/json') || request.mediaType?.format === 'object')
      return;
    const route = routeOf(request);
    const problems = operationOf(route).replyProblems(status, data);
    const isKnown = (problem) =>
      /pulls|issues/.test(route) && DEPARTURES.some((known) => known.test(problem));
    expect(
      problems.filter((problem) => !isKnown(problem)),
      route,
    ).toEqual([]);
  });
  return octokit;
}

/** A new repository, a work tree whose `origin` it is, and clients for it. */
export async function newRepository(host: GitHost, order = {}) {
  const repository = await host.addRepository(order);
  const api = repository.url.replace(/\/repos\/.*/, '');
  const { token } = host.tenant;
  return {
    ...repository,
    api,
    at: { owner: 'acme', repo: repository.name },
    octokit: octokitFor(api, token),
    tree: await host.workTree(repository.remote),
    /** A path below the repository's `url`, or a whole address. */
    fetch: (path: string, init: RequestInit = {}) =>
      fetch(path.startsWith('http') ? path : repository.url + path, {
        ...init,
        headers: { authorization: `token ${token}`, ...init.headers },
      }),
  };
}

/** The status and the body of a call that must fail. */
export async function refusal(call: Promise<unknown>) {
  const error = await call.then(
    () => expect.unreachable('it was not refused'),
    (error) => error,
  );
  if (!error.response) throw error;
  return { ...error.response.data, status: error.status };
}

export const base64 = (content: string | Buffer) => Buffer.from(content).toString('base64');

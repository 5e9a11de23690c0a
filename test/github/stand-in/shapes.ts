/** The stand-in's things as GitHub spells them, in replies and in webhooks alike. */
import { hash } from 'node:crypto';
import { completed, named } from './openapi.ts';
import type { Installation, Pull, Repository, World } from './world.ts';

export const iso = (at: number) => new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');

export function userShape(login: string) {
  const id = hash('sha256', login, 'buffer').readUIntBE(0, 3);
  return completed(named('simple-user'), { login, id, type: login.endsWith('[bot]') ? 'Bot' : 'User' });
}

export function appShape({ app, url }: World) {
  const { appId: id, slug, permissions } = app;
  return completed(named('integration'), {
    id,
    slug,
    name: slug,
    html_url: `${url}/apps/${slug}`,
    permissions,
  });
}

export function installationShape(world: World, { id, account, permissions, ...rest }: Installation) {
  return completed(named('installation'), {
    id,
    account: userShape(account),
    app_id: world.app.appId,
    app_slug: world.app.slug,
    permissions,
    repository_selection: rest.repositories ? 'selected' : 'all',
    suspended_at: rest.suspended ? iso(world.now()) : null,
  });
}

export function repositoryShape(world: World, repository: Repository) {
  const [owner, name] = repository.name.split('/');
  return completed(named('repository'), {
    id: repository.id,
    name,
    full_name: repository.name,
    owner: userShape(owner),
    private: repository.private,
    visibility: repository.private ? 'private' : 'public',
    fork: repository.parent !== undefined,
    default_branch: repository.defaultBranch,
    html_url: `${world.url}/${repository.name}`,
    ...Object.fromEntries(['created_at', 'updated_at', 'pushed_at'].map((key) => [key, iso(world.now())])),
    clone_url: `${world.url}/${repository.name}.git`,
  });
}

export function pullShape(world: World, repository: Repository, pull: Pull) {
  const side = (at: Repository, { branch, sha }: Pull['base']) => {
    const repo = repositoryShape(world, at);
    return { label: `${repo.owner.login}:${branch}`, ref: branch, sha, repo, user: repo.owner };
  };
  return completed(named('pull-request'), {
    id: repository.id * 1000 + pull.number,
    number: pull.number,
    title: pull.title,
    state: pull.state,
    draft: false,
    user: userShape(pull.user),
    author_association: pull.association,
    html_url: `${world.url}/${repository.name}/pull/${pull.number}`,
    head: side(pull.head.repository, pull.head),
    base: side(repository, pull.base),
    updated_at: iso(pull.updatedAt ?? 0),
    mergeable: pull.mergeable,
    merge_commit_sha: pull.mergeCommit,
  });
}

export function checkShape(world: World, check: World['checks'][number]) {
  const { repository, annotations, actions, history, output, ...fields } = check;
  return completed(named('check-run'), {
    ...fields,
    app: appShape(world),
    output: { ...output, annotations_count: annotations.length },
  });
}

/** The hosted repository that a command is about: its REST API, and the way to it for git. */
import * as z from 'zod';
import { API_PATH } from '../../../protocol/git/addresses.ts';
import type { BrowserRoute } from '../../../protocol/git/browse.ts';
import {
  getGitAddresses,
  getRepository,
  type RepositoryObject,
} from '../../../protocol/git/repository-routes.ts';
import { BadInput } from '../../core/bad-input.ts';
import { showGit } from '../../repository/show-git.ts';
import { callGitService, fetchGitService } from '../../session/git-api.ts';
import { pathOf } from '../../session/hosted-names.ts';
import { ask, type RequestOptions } from '../../session/request.ts';
import { serverOf } from '../../session/server.ts';
import { hostedRemotes } from './clone.ts';

export interface ProjectOptions extends RequestOptions {
  repo?: string;
}

const PAGE = 100;

export class Project {
  readonly repository: RepositoryObject;
  readonly #options: ProjectOptions;

  constructor(options: ProjectOptions, repository: RepositoryObject) {
    this.#options = options;
    this.repository = repository;
  }

  /** By default, the one that the current folder is a clone of. */
  static async open(options: ProjectOptions, name = options.repo): Promise<Project> {
    const named = name ?? (await hostedRemotes(await ask(options, getGitAddresses, {})))[0]?.repository;
    if (named === undefined)
      throw new BadInput(
        'this folder is no clone of a repository that the server hosts. Name one with --repo',
      );
    return new Project(options, await ask(options, getRepository, pathOf(options, named)));
  }

  call<Input extends Record<string, unknown>, Reply>(
    { method, path, reply }: BrowserRoute<z.ZodType<unknown, Input>, z.ZodType<Reply>>,
    input: NoInfer<Input>,
  ): Promise<Reply> {
    return callGitService(
      this.#options,
      this.repository.url,
      { method: method ?? 'GET', path },
      input,
      reply,
    );
  }

  /** A list's items, from as many pages as it takes to find `limit` that are `wanted`. */
  async list<Input extends Record<string, unknown>, Item>(
    route: BrowserRoute<z.ZodType<unknown, Input>, z.ZodType<Item[]>>,
    input: NoInfer<Input>,
    { limit = Infinity, wanted = () => true }: { limit?: number; wanted?(item: Item): boolean } = {},
  ): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; ; page++) {
      const found = await this.call(route, { ...input, page, per_page: PAGE });
      items.push(...found.filter(wanted));
      if (found.length < PAGE || items.length >= limit) return items.slice(0, limit);
    }
  }

  async changesOf(number: number, format: 'diff' | 'patch'): Promise<Buffer> {
    const route = { method: 'GET', path: '/pulls/:number' } as const;
    const accept = `application/vnd.github.${format}`;
    const response = await fetchGitService(this.#options, this.repository.url, route, { number }, accept);
    return Buffer.from(await response.arrayBuffer());
  }

  /** The caller's login in the place of `@me`. */
  async loginOf(given: string): Promise<string> {
    if (given !== '@me') return given.replace(/^@/, '');
    const api = new URL(API_PATH, this.repository.url).href;
    const user = z.object({ login: z.string() });
    return (await callGitService(this.#options, api, { method: 'GET', path: '/user' }, {}, user)).login;
  }

  /** The name of the current folder's remote for it. */
  async remote(): Promise<string | undefined> {
    const [options, { id }] = [this.#options, this.repository];
    for (const { name, repository } of await hostedRemotes(await ask(options, getGitAddresses, {}))) {
      // By its id, since a clone keeps the name that the repository had then.
      const found = await ask(options, getRepository, pathOf(options, repository)).catch(() => undefined);
      if (found?.id === id) return name;
    }
    return undefined;
  }

  /** In the current folder, with the command's token for the server. */
  git(...args: string[]): Promise<void> {
    const { token } = serverOf(this.#options, 'tenant');
    return showGit(args, { cwd: '.', login: { token, url: this.repository.clone_url } });
  }
}

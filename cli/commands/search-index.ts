import type { Command } from 'commander';
import type * as z from 'zod';
import { size, sum } from '../../protocol/core/numbers.ts';
import { API_PATH } from '../../protocol/git/addresses.ts';
import { getGitAddresses } from '../../protocol/git/repository-routes.ts';
import { getIndexStatus, type IndexStatus, rebuildIndex } from '../../protocol/search/index-status.ts';
import { patiently } from '../core/patiently.ts';
import { columns, count, duration } from '../display/text.ts';
import { callGitService } from '../session/git-api.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { withRequest } from './options.ts';

export function register(program: Command): void {
  const index = program
    .command('search-index')
    .description('see how current code search is, or rebuild its index');
  withRequest(index.command('status'))
    .description('show how far the index is behind, for each repository that you may read')
    .action(async (options: RequestOptions) => {
      const status = await call(options, getIndexStatus);
      answer(options, status, [summaryOf(status), ...detailsOf(status)]);
    });
  withRequest(index.command('rebuild'))
    .description("as the tenant's admin, make the index again from Git. The old one answers meanwhile")
    .action(async (options: RequestOptions) => {
      const reply = await call(options, rebuildIndex);
      const news = reply.started ? 'The rebuild has begun' : 'A rebuild is under way already';
      answer(options, reply, [`${news}. "waggle search-index status" says when it is over`]);
    });
}

async function call<Reply>(
  options: RequestOptions,
  { method = 'GET', path, reply }: { method?: 'GET' | 'POST'; path: `/${string}`; reply: z.ZodType<Reply> },
): Promise<Reply> {
  const { server } = await ask(options, getGitAddresses, {});
  return patiently(() => callGitService(options, server + API_PATH, { method, path }, {}, reply), 'briefly');
}

function summaryOf({ engine, lagMs, rebuilding, bytes, repositories }: IndexStatus): string {
  const files = sum(repositories, ({ branches }) => sum(branches, (branch) => branch.files));
  const lag = lagMs > 0 ? `${duration(lagMs)} behind` : 'up to date';
  const contents = `${count(files, 'file')}${bytes ? ` in ${size(bytes)}` : ''}`;
  return `The index is ${lag}${rebuilding ? ', and is being rebuilt' : ''}: ${contents}, on the ${engine} engine`;
}

function detailsOf({ repositories }: IndexStatus): string[] {
  const rows = repositories.flatMap(({ repository, state, lagMs, branches }) =>
    branches.map(({ branch, commit, indexed, files }) => {
      const settled = commit ? 'current' : 'not pushed yet';
      const lag = commit === indexed ? [settled, '-'] : [state, duration(lagMs)];
      return [repository, branch, indexed?.slice(0, 12) ?? '-', String(files), ...lag];
    }),
  );
  return [
    ...(rows.length > 0 ? columns(['REPOSITORY', 'BRANCH', 'COMMIT', 'FILES', 'STATE', 'LAG'], rows) : []),
    ...repositories.flatMap(({ repository, error }) =>
      error ? `${repository} is not indexed: ${error}` : [],
    ),
  ];
}

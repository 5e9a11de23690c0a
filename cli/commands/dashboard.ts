import type { Command } from 'commander';
import { JobId, RunId } from '../../protocol/core/names.ts';
import { pagePath } from '../../protocol/core/pages.ts';
import { BadInput } from '../core/bad-input.ts';
import { oneLine } from '../display/text.ts';
import { answer, type RequestOptions } from '../session/request.ts';
import { connect } from '../session/server.ts';
import { signInLink } from '../session/sign-in-link.ts';
import { withRequest } from './options.ts';

export function register(program: Command): void {
  withRequest(program.command('dashboard'))
    .summary('print a link that signs you in to the dashboard')
    .description(
      "Prints a link that signs one browser in with your token's role. It works once, within 10 minutes, and does not hold the token.",
    )
    .argument('[ID]', 'a run or a job to open')
    .option('--admin', "sign in as the platform admin, with WAGGLE_ADMIN_TOKEN, to the operator's pages")
    .action(dashboard);
}

async function dashboard(
  id: string | undefined,
  options: RequestOptions & { admin?: boolean },
): Promise<void> {
  if (id !== undefined && options.admin) {
    throw new BadInput("the platform admin sees no tenant's runs: leave out --admin, or the id");
  }
  const path = id === undefined ? '/' : pathOf(id);
  const caller = id === undefined ? 'either' : 'tenant';
  const link = await signInLink(connect(options, options.admin ? 'admin' : caller), path);
  answer(options, link, [link.url]);
}

function pathOf(id: string): string {
  if (RunId.safeParse(id).success) return pagePath({ run: id });
  if (JobId.safeParse(id).success) return pagePath({ job: id });
  throw new BadInput(`"${oneLine(id)}" is neither a run's id nor a job's`);
}

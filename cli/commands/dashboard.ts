import { JobId, RunId } from '../../protocol/core/names.ts';
import { pagePath } from '../../protocol/core/pages.ts';
import { BadInput } from '../core/bad-input.ts';
import { oneLine } from '../display/text.ts';
import { answer, type RequestOptions } from '../session/request.ts';
import { connect } from '../session/server.ts';
import { signInLink } from '../session/sign-in-link.ts';

export async function dashboard(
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

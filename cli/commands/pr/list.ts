import { type Command, Option } from 'commander';
import type { PullSummary } from '../../../protocol/pulls/objects.ts';
import { listPulls } from '../../../protocol/pulls/routes.ts';
import { columns } from '../../display/text.ts';
import { answer } from '../../session/request.ts';
import { wholeNumber } from '../options.ts';
import { names, onProject } from './options.ts';
import { Project, type ProjectOptions } from './project.ts';

interface Options extends ProjectOptions {
  state: 'open' | 'closed' | 'merged' | 'all';
  base?: string;
  head?: string;
  author?: string;
  label?: string[];
  draft?: boolean;
  limit: number;
}

export function registerList(pr: Command): void {
  onProject(pr, 'list')
    .alias('ls')
    .description('list pull requests, the latest first')
    .addOption(
      new Option('-s, --state <STATE>', 'only those in this state')
        .choices(['open', 'closed', 'merged', 'all'])
        .default('open'),
    )
    .option('-B, --base <BRANCH>', 'only those into this branch')
    .option('-H, --head <BRANCH>', 'only those from this branch')
    .option('-A, --author <LOGIN>', 'only those of this author, or with "@me" your own')
    .option('-l, --label <NAME>', 'only those with this label (repeatable)', names)
    .option('-d, --draft', 'only drafts')
    .option('-L, --limit <N>', 'how many to list', wholeNumber(1, 100_000), 30)
    .action(list);
}

export function stateOf({ state, draft, merged_at }: PullSummary): string {
  if (state === 'open') return draft ? 'draft' : 'open';
  return merged_at ? 'merged' : 'closed';
}

/** A proposal's has its author in front, so that it cannot pass for a branch. */
export function headOf({ head }: PullSummary): string {
  return head.repo.fork ? head.label : head.ref;
}

async function list(options: Options): Promise<void> {
  const { state, base, head, author, label, draft, limit } = options;
  const project = await Project.open(options);
  const filter = {
    state,
    base,
    head,
    creator: author && (await project.loginOf(author)),
    labels: label?.join(','),
  };
  const pulls = await project.list(listPulls, filter, { limit, wanted: (pull) => !draft || pull.draft });
  const rows = pulls.map((pull) => [
    `#${pull.number}`,
    stateOf(pull),
    pull.user.login,
    headOf(pull),
    pull.title,
  ]);
  const none = `${project.repository.full_name} has no such pull request`;
  answer(
    options,
    pulls,
    rows.length > 0 ? columns(['NUMBER', 'STATE', 'AUTHOR', 'BRANCH', 'TITLE'], rows) : [none],
  );
}

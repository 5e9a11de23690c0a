import { type Command, Option } from 'commander';
import { listRuns, type RunFilter, type RunSummary } from '../../protocol/ci/runs.ts';
import { columns, moment } from '../display/text.ts';
import { answer, ask, gather, type Paged } from '../session/request.ts';
import { paged, withRequest } from './options.ts';

export function register(program: Command): void {
  paged(withRequest(program.command('runs')), 20)
    .description('list runs, newest first')
    .option('--repo <OWNER/NAME>', "one repository's")
    .option('--branch <NAME>', "one branch's")
    .addOption(
      new Option(
        '--state <STATE>',
        'in this state, or with this conclusion; waiting includes what you can approve',
      ).choices([
        ...['waiting', 'running', 'cancelling', 'completed'],
        ...['success', 'failure', 'cancelled', 'skipped'],
      ]),
    )
    .action(runs);
}

async function runs(options: Paged & Omit<RunFilter, 'repository'> & { repo?: string }): Promise<void> {
  const { repo: repository, branch, state } = options;
  const [runs, next] = await gather<RunSummary>(options, async (page) => {
    const { runs, next } = await ask(options, listRuns, { repository, branch, state, ...page });
    return [runs, next];
  });
  const rows = runs.map((run) => [
    run.id,
    run.awaitsCaller ? 'waiting for you' : (run.conclusion ?? run.state),
    moment(run.createdAt),
    run.repository,
    run.pull === undefined ? run.ref.replace(/^refs\/heads\//, '') : `#${run.pull}`,
    `${run.title ?? run.workflow} #${run.number}`,
  ]);
  answer(
    options,
    { runs, next },
    columns(['RUN', 'STATE', 'CREATED', 'REPOSITORY', 'REF', 'WORKFLOW'], rows),
  );
}

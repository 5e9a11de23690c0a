/** The commands that change a pull request's description or its state. */
import type { Command } from 'commander';
import * as routes from '../../../protocol/pulls/routes.ts';
import { BadInput } from '../../core/bad-input.ts';
import { answer } from '../../session/request.ts';
import { deleteLocalBranch, deleteServerBranch } from './branches.ts';
import { type BodyOptions, bodyOf, names, onPull, reviewersNamed, withBody, withPull } from './options.ts';
import type { ProjectOptions } from './project.ts';
import type { Selected } from './select.ts';

interface EditOptions extends ProjectOptions, BodyOptions {
  title?: string;
  base?: string;
  addLabel?: string[];
  removeLabel?: string[];
  addReviewer?: string[];
  removeReviewer?: string[];
}

interface StateOptions extends ProjectOptions {
  comment?: string;
  deleteBranch?: boolean;
  undo?: boolean;
}

export function registerEdit(pr: Command): void {
  onPull(pr, 'close')
    .description('close a pull request without merging it')
    .option('-c, --comment <TEXT>', 'say why')
    .option('-d, --delete-branch', 'delete its branch, on the server and here')
    .action(withPull(close));
  onPull(pr, 'reopen')
    .description('reopen a pull request')
    .option('-c, --comment <TEXT>', 'say why')
    .action(withPull(reopen));
  onPull(pr, 'ready')
    .description('mark a draft as ready for review')
    .option('--undo', 'make it a draft again')
    .action(withPull(ready));
  withBody(onPull(pr, 'edit').option('-t, --title <TEXT>', 'its new title'), 'its new description')
    .description("change a pull request's text, base, labels or reviewers")
    .option('-B, --base <BRANCH>', 'the branch to merge into')
    .option('--add-label <NAME>', 'add a label (repeatable)', names)
    .option('--remove-label <NAME>', 'remove one (repeatable)', names)
    .option('--add-reviewer <LOGIN>', 'ask a person or a TENANT/TEAM for a review (repeatable)', names)
    .option('--remove-reviewer <LOGIN>', 'stop asking (repeatable)', names)
    .action(withPull(edit));
}

/** Asking for the state that it has is no error, and repeats no comment. */
async function setState(
  { project, pull }: Selected,
  state: 'open' | 'closed',
  { comment: body }: StateOptions,
) {
  const { number } = pull;
  if (pull.merged) throw new BadInput(`#${number} has been merged, so it cannot be closed or reopened`);
  if (pull.state === state) return { changed: pull, said: `#${number} is ${state} already` };
  const changed = await project.call(routes.updatePull, { number, state });
  if (body) await project.call(routes.createComment, { number, body });
  return { changed, said: `${state === 'open' ? 'Reopened' : 'Closed'} #${number}` };
}

async function close(selected: Selected, options: StateOptions): Promise<void> {
  const { changed, said } = await setState(selected, 'closed', options);
  answer(options, changed, [said]);
  if (options.deleteBranch) {
    await deleteServerBranch(selected);
    await deleteLocalBranch(selected);
  }
}

async function reopen(selected: Selected, options: StateOptions): Promise<void> {
  const { changed, said } = await setState(selected, 'open', options);
  answer(options, changed, [said]);
}

async function ready({ project, pull: { number, state } }: Selected, options: StateOptions): Promise<void> {
  if (state !== 'open') throw new BadInput(`#${number} is closed`);
  const changed = await project.call(routes.updatePull, { number, draft: options.undo ?? false });
  answer(options, changed, [`#${number} is ${changed.draft ? 'a draft' : 'ready for review'}`]);
}

async function edit({ project, pull }: Selected, options: EditOptions): Promise<void> {
  const [{ number }, { title, base, addLabel, addReviewer, removeReviewer }] = [pull, options];
  const body = await bodyOf(options);
  const hasFields = [title, body, base].some((given) => given !== undefined);
  if (!hasFields && !(addLabel ?? options.removeLabel ?? addReviewer ?? removeReviewer))
    throw new BadInput('say what to change, such as with --title, --body, --base or --add-label');
  if (hasFields) await project.call(routes.updatePull, { number, title, body, base });
  if (addLabel) await project.call(routes.addLabels, { number, labels: addLabel });
  for (const name of options.removeLabel ?? []) await project.call(routes.removeLabel, { number, name });
  if (addReviewer) await project.call(routes.requestReviewers, { number, ...reviewersNamed(addReviewer) });
  if (removeReviewer)
    await project.call(routes.removeReviewers, { number, ...reviewersNamed(removeReviewer) });
  answer(options, await project.call(routes.getPull, { number }), [pull.html_url]);
}

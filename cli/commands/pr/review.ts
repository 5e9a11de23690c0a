/** The commands that say something on a pull request. */
import { type Command, Option } from 'commander';
import { createComment, createReview } from '../../../protocol/pulls/routes.ts';
import { BadInput } from '../../core/bad-input.ts';
import { answer } from '../../session/request.ts';
import { type BodyOptions, bodyOf, onPull, withBody, withPull } from './options.ts';
import type { ProjectOptions } from './project.ts';
import type { Selected } from './select.ts';

const VERDICTS = [
  { option: 'approve', event: 'APPROVE', done: 'Approved' },
  { option: 'requestChanges', event: 'REQUEST_CHANGES', done: 'Asked for changes to' },
  { option: 'comment', event: 'COMMENT', done: 'Reviewed' },
] as const;

type Options = ProjectOptions & BodyOptions & Partial<Record<(typeof VERDICTS)[number]['option'], boolean>>;

export function registerReview(pr: Command): void {
  withBody(onPull(pr, 'review'), "the review's text")
    .description('approve a pull request, ask for changes, or review it without a verdict')
    .addOption(new Option('-a, --approve', 'approve it').conflicts(['requestChanges', 'comment']))
    .addOption(new Option('-r, --request-changes', 'ask for changes').conflicts('comment'))
    .option('-c, --comment', 'give no verdict')
    .action(withPull(review));
  withBody(onPull(pr, 'comment'), "the comment's text")
    .description('comment on a pull request')
    .action(withPull(comment));
}

async function requiredBody(options: BodyOptions): Promise<string> {
  const body = await bodyOf(options);
  if (!body?.trim()) throw new BadInput('this needs a text. Give it with --body or --body-file');
  return body;
}

async function review({ project, pull: { number, head } }: Selected, options: Options): Promise<void> {
  const verdict = VERDICTS.find(({ option }) => options[option]);
  if (!verdict) throw new BadInput('choose --approve, --request-changes or --comment');
  const body = await (options.approve ? bodyOf : requiredBody)(options);
  const given = await project.call(createReview, { number, event: verdict.event, body, commit_id: head.sha });
  answer(options, given, [`${verdict.done} #${number} at ${head.sha.slice(0, 7)}`]);
}

async function comment({ project, pull: { number } }: Selected, options: Options): Promise<void> {
  const written = await project.call(createComment, { number, body: await requiredBody(options) });
  answer(options, written, [written.html_url]);
}

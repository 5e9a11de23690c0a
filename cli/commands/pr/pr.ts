/** `waggle pr`, whose subcommands and options are those of `gh pr`. */
import type { Command } from 'commander';
import type { Exit } from '../options.ts';
import { registerCheckout } from './checkout.ts';
import { registerChecks } from './checks.ts';
import { registerCreate } from './create.ts';
import { registerDiff } from './diff.ts';
import { registerEdit } from './edit.ts';
import { registerList } from './list.ts';
import { registerMerge } from './merge.ts';
import { registerReview } from './review.ts';
import { registerView } from './view.ts';

export function register(program: Command, exit: Exit): void {
  const pr = program.command('pr').description('open, review and merge pull requests');
  registerCreate(pr);
  registerList(pr);
  registerView(pr);
  registerDiff(pr);
  registerCheckout(pr);
  registerChecks(pr, exit);
  registerReview(pr);
  registerMerge(pr);
  registerEdit(pr);
}

/** What GitHub writes in a merge commit and in a squash. Release tools read these, so the forms are kept. Pure. */
import { uniqBy } from 'es-toolkit';
import type { Identity } from '../../../protocol/git/commit-text.ts';
import type { ReadCommit } from '../../git/merge/commits.ts';
import { headNameOf, type Pull } from '../core/pull.ts';

type Commit = Pick<ReadCommit, 'author' | 'message'>;

const CO_AUTHOR = /^Co-authored-by:([^<\n]*<([^<>\n]*)>)[ \t]*$/gim;

function spelled({ mergeOptions }: Pull, title: string, body: string): string {
  const paragraphs = [mergeOptions?.title?.trim() || title, (mergeOptions?.message ?? body).trim()];
  // A pull request's title may hold a zero byte, and a commit may not.
  return `${paragraphs.filter(Boolean).join('\n\n').replaceAll('\0', '')}\n`;
}

/** `owner` is whose the head is: the repository's owner, or the author of a proposal. */
export function mergeMessage(pull: Pull, owner: string): string {
  return spelled(pull, `Merge pull request #${pull.number} from ${owner}/${headNameOf(pull)}`, pull.title);
}

/** One commit keeps its message. Several are listed under the pull request's title. Their other authors are credited. */
export function squashMessage(pull: Pull, commits: Commit[], author: Identity): string {
  const messages = commits.map(({ message }) => message.replace(CO_AUTHOR, '').trim());
  const credits = coAuthorsOf(commits, author).join('\n');
  const [only] = messages.length === 1 ? messages : [];
  if (only) {
    const [subject, ...body] = only.split('\n');
    return spelled(pull, `${subject} (#${pull.number})`, `${body.join('\n')}\n\n${credits}`);
  }
  const list = messages.map((message) => `* ${message}`).join('\n\n');
  return spelled(
    pull,
    `${pull.title} (#${pull.number})`,
    credits ? `${list}\n\n---------\n\n${credits}` : list,
  );
}

function coAuthorsOf(commits: Commit[], own: Identity): string[] {
  const people = commits.flatMap(({ author: { name, email }, message }) => [
    { line: `${name} <${email}>`, email },
    ...Array.from(message.matchAll(CO_AUTHOR), ([, line = '', email = '']) => ({ line, email })),
  ]);
  const [, ...others] = uniqBy([{ line: '', email: own.email }, ...people], ({ email }) =>
    email.toLowerCase(),
  );
  return others.map(({ line }) => `Co-authored-by: ${line.trim()}`);
}

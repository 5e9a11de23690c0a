/** The text of commits and annotated tags, read and written. */
import { attempt } from 'es-toolkit';
import { type Identity, type NewCommit, spell } from '../../../../protocol/git/commit-text.ts';
import { type ObjectType, readObjects } from './objects.ts';
import type { GitReader } from './reader.ts';

/** `payload` is the text that was signed. */
export interface Signed {
  signature: string;
  payload: string;
}

export interface Commit extends NewCommit {
  id: string;
  signed?: Signed;
}

export interface Tag {
  id: string;
  name: string;
  object: string;
  type: string;
  tagger: Identity;
  message: string;
  signed?: Signed;
}

/** Git checks only these first lines. A later one that begins with `parent` may hold anything, such as an option. */
const COMMIT_LINKS = /^tree [0-9a-fA-F]{40}\n(?:parent [0-9a-fA-F]{40}\n)*/;
const COMMIT_SIGNATURE = /(?<=\n)gpgsig ([^\n]*(?:\n [^\n]*)*)\n/;
const TAG_SIGNATURE = /^-----BEGIN (?:(?:PGP|SSH) SIGNATURE|SIGNED MESSAGE)-----$/m;
/** The end of the year 9999. */
const LATEST_SECONDS = 253_402_300_799;

function partsOf(content: Buffer) {
  const end = content.indexOf('\n\n') + 1 || content.length;
  const ascii = content.toString('latin1', 0, end);
  // As git does, it takes an encoding that it does not know for UTF-8.
  const [, known] = attempt(() => new TextDecoder(/\nencoding (\S+)/.exec(ascii)?.[1]));
  const decoder = known ?? new TextDecoder();
  const [header, body] = [
    decoder.decode(content.subarray(0, end)),
    decoder.decode(content.subarray(end + 1)),
  ];
  const lines = header.split('\n');
  const value = (field: string) =>
    lines.find((line) => line.startsWith(`${field} `))?.slice(field.length + 1) ?? '';
  return { ascii, header, body, value };
}

/** Old repositories have every kind of flaw here, and none is a reason to fail. */
function identityIn(line: string): Identity {
  const [, name = '', email = '', seconds = '0', zone = '+0000'] =
    /^([^<]*)(?:<([^>]*)>?)? *(\d+)? *([+-]\d+)?/.exec(line) ?? [];
  return { name: name.trim(), email, at: Math.min(Number(seconds), LATEST_SECONDS) * 1000, zone };
}

export function parseCommit(id: string, content: Buffer): Commit {
  const { ascii, header, body, value } = partsOf(content);
  const [tree = '', ...parents] =
    COMMIT_LINKS.exec(ascii)?.[0]
      .toLowerCase()
      .match(/[0-9a-f]{40}/g) ?? [];
  const signature = COMMIT_SIGNATURE.exec(header)?.[1]?.replaceAll('\n ', '\n');
  return {
    id,
    tree,
    parents,
    author: identityIn(value('author')),
    committer: identityIn(value('committer')),
    message: body.trimEnd(),
    signed: signature
      ? { signature, payload: `${header.replace(COMMIT_SIGNATURE, '')}\n${body}` }
      : undefined,
  };
}

export function parseTag(id: string, content: Buffer): Tag {
  const { header, body, value } = partsOf(content);
  const start = TAG_SIGNATURE.exec(body)?.index;
  const message = body.slice(0, start);
  return {
    id,
    name: value('tag'),
    object: value('object'),
    type: value('type'),
    tagger: identityIn(value('tagger')),
    message,
    signed:
      start === undefined ? undefined : { signature: body.slice(start), payload: `${header}\n${message}` },
  };
}

export async function readCommits(git: GitReader, ids: string[]): Promise<Commit[]> {
  return (await readObjects(git, ids)).map(({ id, content }) => parseCommit(id, content));
}

export async function readCommit(git: GitReader, id: string): Promise<Commit> {
  return parseCommit(id, await git.read(['cat-file', 'commit', id]));
}

export async function readTag(git: GitReader, id: string): Promise<Tag> {
  return parseTag(id, await git.read(['cat-file', 'tag', id]));
}

export function subjectOf({ message }: Commit): string {
  return message.split('\n', 1)[0] ?? '';
}

export function formatTag(tag: Omit<Tag, 'id' | 'signed'> & { type: ObjectType }): Buffer {
  const { object, type, name, tagger, message } = tag;
  return Buffer.from(`object ${object}\ntype ${type}\ntag ${name}\ntagger ${spell(tagger)}\n\n${message}`);
}

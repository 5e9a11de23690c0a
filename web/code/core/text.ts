/** A repository's text as it is shown. Pure. */
import { spelledOut } from '../../../protocol/core/spelled-out.ts';

/** To lay out a longer line would hold up the page. */
const LINE_CHARACTERS = 5000;

/** Characters that reverse the direction of text can make code read as what it is not. So they are spelled out. */
export function revealed(text: string): string {
  return spelledOut(text, /\p{Bidi_Control}/gu);
}

function shortened(line: string): string {
  if (line.length <= LINE_CHARACTERS) return line;
  return `${line.slice(0, LINE_CHARACTERS).toWellFormed()}‹${line.length - LINE_CHARACTERS} more characters›`;
}

export function linesOf(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  return lines.map((line) => revealed(shortened(line)).replaceAll('\r', '␍'));
}

/** What a file that Git LFS stands in for says of the real one. */
export function lfsPointerIn(text: string | undefined): { oid: string; size: number } | undefined {
  if (!text?.startsWith('version https://git-lfs.github.com/spec/v1') || text.length > 1024) return undefined;
  const [, oid, size] = /^oid sha256:([0-9a-f]{64})\r?\nsize (\d+)$/m.exec(text) ?? [];
  return oid ? { oid, size: Number(size) } : undefined;
}

export function isMarkdown(path: string): boolean {
  return /\.(md|markdown)$/i.test(path);
}

/** Names, logs and reasons come from jobs. None of it may move the cursor, retitle the window or fake a line. */
import { stripVTControlCharacters, styleText } from 'node:util';
import { CONTROLS } from '../../protocol/core/spelled-out.ts';

const ESC = '\u001b';
const COLOUR = new RegExp(`(${ESC}\\[[\\d;:]{0,64}m)`);

export type Style = Parameters<typeof styleText>[0];

function inert(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROLS, '');
}

export function oneLine(text: string): string {
  return inert(text.replace(/[\r\n\t]+/g, ' '));
}

/** Colours may stay, and end with their line. Of a line that a progress bar redraws, the last state stays. */
export function safeLines(text: string, colours = false): string[] {
  return text.split('\n').map((line) => {
    const last = line.split('\r').findLast(Boolean) ?? '';
    const parts = colours ? last.split(COLOUR) : [last];
    return (
      parts.map((part, index) => (index % 2 ? part : inert(part))).join('') +
      (parts.length > 1 ? `${ESC}[0m` : '')
    );
  });
}

/** Styles only where the stream shows them, which NO_COLOR and FORCE_COLOR decide too. */
export function painter(stream: NodeJS.WritableStream): (style: Style, text: string) => string {
  return (style, text) => styleText(style, text, { stream });
}

export function duration(ms: number): string {
  if (ms < 59_950) return `${(Math.max(0, ms) / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)}m ${String(seconds % 60).padStart(2, '0')}s`;
}

/** In UTC, to the second. */
export function moment(at: number): string {
  return new Date(at).toISOString().replace(/\.\d+/, '');
}

export function columns(heads: string[], rows: string[][]): string[] {
  const table = [heads, ...rows.map((row) => row.map(oneLine))];
  const widths = heads.map((_, index) =>
    table.reduce((most, row) => Math.max(most, row[index]?.length ?? 0), 0),
  );
  return table.map((row) =>
    row
      .map((text, index) => text.padEnd(widths[index] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** JSON escapes only the first 32 control characters, and a terminal obeys others too. */
export function printJson(value: unknown): void {
  const escaped = (character: string) =>
    character === '\n' ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  console.log(JSON.stringify(value, null, 2).replace(CONTROLS, escaped));
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

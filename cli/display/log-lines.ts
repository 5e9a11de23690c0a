import type { LogEntry } from '../../protocol/logs.ts';
import { painter, type Style, safeLines } from './text.ts';

const KINDS: Record<NonNullable<LogEntry['kind']>, { mark: string; style: Style } | undefined> = {
  begin: { mark: '▸ ', style: 'bold' },
  end: { mark: '  step ended: ', style: 'red' },
  command: { mark: '  $ ', style: 'dim' },
  group: { mark: '  ', style: 'dim' },
  endgroup: undefined,
  debug: { mark: '  debug: ', style: 'dim' },
  notice: { mark: '  notice: ', style: 'blue' },
  warning: { mark: '  warning: ', style: 'yellow' },
  error: { mark: '  error: ', style: 'red' },
};

/** A job's own output is indented, so that it cannot pass for the start of a step or the end of the job. */
export function logLines(entries: LogEntry[], stream: NodeJS.WritableStream): string[] {
  const paint = painter(stream);
  const colours = paint('red', '') !== '';
  return entries.flatMap(({ kind, text }, index) => {
    // A step without a name is called what the group that opens it is.
    if (kind === 'group' && text === entries[index - 1]?.text) return [];
    if (!kind) return safeLines(text, colours).map((line) => `  ${line}`);
    const format = KINDS[kind];
    if (!format || (kind === 'end' && text === 'success')) return [];
    const style = kind === 'end' && text !== 'failure' ? 'dim' : format.style;
    return safeLines(text).map((line) => paint(style, format.mark + line));
  });
}

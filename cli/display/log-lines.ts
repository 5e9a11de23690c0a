import type { LogEntry } from '../../protocol/ci/logs.ts';
import { oneLine, painter, type Style, safeLines } from './text.ts';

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
  const lastOfStep = new Map<number, string>();
  return entries.flatMap(({ step, kind, text, background }) => {
    const before = lastOfStep.get(step);
    lastOfStep.set(step, text);
    // A step without a name is called what the group that opens it is.
    if (kind === 'group' && text === before) return [];
    // A background step's lines lie among others, so each says whose it is.
    const label =
      background === undefined || kind === 'begin' ? '' : paint('dim', `  ${oneLine(background)} │`);
    const indent = label ? `${label} ` : '  ';
    if (!kind) return safeLines(text, colours).map((line) => indent + line);
    const format = KINDS[kind];
    if (!format || (kind === 'end' && text === 'success' && !label)) return [];
    const style = kind === 'end' && text !== 'failure' ? 'dim' : format.style;
    const note = kind === 'begin' && background !== undefined ? paint('dim', ' (in the background)') : '';
    const mark = label ? format.mark.slice(1) : format.mark;
    return safeLines(text).map((line) => label + paint(style, mark + line) + note);
  });
}

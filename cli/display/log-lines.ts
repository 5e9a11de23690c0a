/** A job's log as it is printed: for people, as plain text, or as JSON. */
import { once } from 'node:events';
import { rawText } from '../../protocol/ci/log-lines.ts';
import type { LogEntry } from '../../protocol/ci/logs.ts';
import type { LogBatch } from '../../protocol/client/follow-log.ts';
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

export interface LogFormat {
  json?: boolean;
  raw?: boolean;
}

export async function writeLog(job: string, batch: LogBatch, how: LogFormat): Promise<void> {
  if (!process.stdout.write(format(job, batch, how))) await once(process.stdout, 'drain');
}

function format(job: string, batch: LogBatch, { json, raw }: LogFormat): string {
  if (json) return asJson(job, batch);
  if (!raw) return logLines(batch.lines, process.stdout).reduce((text, line) => `${text}${line}\n`, '');
  const text = rawText(batch.lines);
  return process.stdout.isTTY ? safeLines(text, true).join('\n') : text;
}

export function asJson(job: string, { attempt, lines }: LogBatch): string {
  return lines.map((line) => `${JSON.stringify({ job, attempt, ...line })}\n`).join('');
}

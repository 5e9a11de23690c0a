/** How `waggle logs` writes a job's lines: for people, as plain text, or as JSON. */
import { once } from 'node:events';
import { rawText } from '../../protocol/ci/log-lines.ts';
import type { LogBatch } from '../../protocol/client/follow-log.ts';
import { logLines } from './log-lines.ts';
import { safeLines } from './text.ts';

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

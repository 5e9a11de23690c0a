import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../protocol/core/errors.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { parseEnvFile } from '../output/env-file.ts';
import type { JobLog } from '../output/job-log.ts';
import type { Effects } from '../output/step-output.ts';

/** Far above any real use. It keeps a runaway step from exhausting the runner's memory. */
const LARGEST_FILE = 64 * 1024 * 1024;

/** The paths of one step's files, under the names that they have in the `github` context. */
export type CommandFiles = Record<'env' | 'path' | 'output' | 'state' | 'step_summary', string>;

export function nameCommandFiles(folder: string): CommandFiles {
  const id = randomUUID();
  const file = (name: string): string => join(folder, `${name}_${id}`);
  return {
    env: file('set_env'),
    path: file('add_path'),
    output: file('set_output'),
    state: file('save_state'),
    step_summary: file('step_summary'),
  };
}

export function createCommandFiles(files: CommandFiles): void {
  mkdirSync(join(files.env, '..'), { recursive: true });
  for (const file of Object.values(files)) writeFileSync(file, '');
}

/**
 * Applies what a step wrote. One bad file does not lose the others: the first fault is returned. The files
 * stay until the job ends, under GitHub's names, since workflows read the summaries of earlier steps.
 */
export async function applyCommandFiles(
  files: CommandFiles,
  effects: Effects & { addSummary(markdown: string): void },
  log: JobLog,
): Promise<string | undefined> {
  const pairs = (set: (name: string, value: string) => void) => (text: string) => {
    for (const [name, value] of parseEnvFile(text)) {
      // A secret may be a whole file of such pairs.
      log.masker.partsOf(`${name}=${value}`)?.(value);
      set(name, value);
    }
  };
  const readers: [keyof CommandFiles, (text: string) => void][] = [
    ['env', pairs(effects.setEnv)],
    ['output', pairs(effects.setOutput)],
    ['state', pairs(effects.saveState)],
    ['path', (text) => text.match(/[^\r\n]+/g)?.forEach(effects.addPath)],
    ['step_summary', effects.addSummary],
  ];

  let fault: string | undefined;
  for (const [name, apply] of readers) {
    try {
      apply(await read(files[name], name === 'step_summary' ? LIMITS.summaryBytes : LARGEST_FILE));
    } catch (error) {
      const message = `GITHUB_${name.toUpperCase()}: ${messageOf(error)}`;
      // A summary that is dropped does not fail its step.
      if (name === 'step_summary' || fault !== undefined) log.error(message);
      else fault = message;
    }
  }
  return fault;
}

async function read(file: string, limit: number): Promise<string> {
  const stats = await stat(file).catch(() => undefined);
  if (!stats?.isFile() || stats.size === 0) return '';
  if (stats.size > limit) throw new Error(`its ${stats.size} bytes are more than the ${limit} allowed`);
  return new TextDecoder().decode(await readFile(file));
}

/**
 * What is remembered of a working tree's last run on this machine. Each run writes to a folder of its own, so
 * runs at the same time leave each other alone: a log for each job, a link to the jobs' folders, and at its
 * end `run.json`.
 */
import { hash, randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { open, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { Artifact } from '../../protocol/ci/artifacts.ts';
import { type LogEntry, LogSegment } from '../../protocol/ci/logs.ts';
import { Instant, Strings } from '../../protocol/core/names.ts';
import { cacheFolder, KEPT_MS } from '../core/folders.ts';
import { RememberedOptions } from './remembered-options.ts';
import { RunReport } from './report.ts';
import { linkWorkFolder, removeFolder, removeWorkFolderOf } from './work-folder.ts';

const RememberedRun = RunReport.extend({
  /** The text of its workflow, and of those that it calls. */
  files: Strings,
  /** `builtFrom` is the `codeDigest` of the run in which its job really ran. */
  artifacts: z.array(Artifact.extend({ path: z.string(), builtFrom: z.string().optional() })),
});
export type RememberedRun = z.infer<typeof RememberedRun>;

const Remembered = z.object({
  endedAt: Instant,
  options: RememberedOptions,
  /** The files that the options chose. `rerun --failed` runs only some of them. */
  workflows: z.array(z.string()),
  runs: z.array(RememberedRun),
});
type Remembered = z.infer<typeof Remembered>;

export interface LastRun extends Remembered {
  /** Of the working tree. */
  top: string;
  folder: string;
}

const RESULT = 'run.json';

const parentFolder = (): string => join(cacheFolder(), 'runs');
/** By the working tree and not by `origin`, since two clones are at different points of their work. */
const prefixOf = (top: string): string => `${hash('sha256', top).slice(0, 16)}-`;
const logFile = (folder: string, job: string): string => join(folder, `${job}.jsonl`);

/** A run goes on although it cannot be recorded, as on a full disk. `finish` then throws the cause. */
export class Recording {
  readonly #folder: string;
  /** This working tree's runs that had ended when this one began. */
  readonly #superseded: string[];
  /** Resolves once their kept folders are gone. Their records stay until this one is whole. */
  readonly cleared: Promise<unknown>;
  #fault: unknown;

  constructor(top: string) {
    this.#folder = join(parentFolder(), prefixOf(top) + randomUUID());
    this.#superseded = recordsWith(prefixOf(top)).filter((folder) => existsSync(join(folder, RESULT)));
    this.cleared = Promise.all(this.#superseded.map(removeWorkFolderOf));
    this.#attempt(() => {
      mkdirSync(parentFolder(), { recursive: true });
      mkdirSync(this.#folder, { mode: 0o700 });
    });
  }

  own(workFolder: string): void {
    this.#attempt(() => linkWorkFolder(this.#folder, workFolder));
  }

  /** Only a job's latest attempt is kept. The runner has masked its entries. */
  log(job: string, entries: LogEntry[], after: number): void {
    const write = after === 0 ? writeFileSync : appendFileSync;
    if (entries.length > 0)
      this.#attempt(() => write(logFile(this.#folder, job), `${JSON.stringify({ after, entries })}\n`));
  }

  async finish(run: Omit<Remembered, 'endedAt'>): Promise<void> {
    // First, since it may free the room that is needed, and so that no older run passes for the last.
    await Promise.all([...this.#superseded, ...recordsWith('').filter(hasExpired)].map(discard));
    if (this.#fault) throw this.#fault;
    const draft = join(this.#folder, 'draft.json');
    await writeFile(draft, JSON.stringify({ ...run, endedAt: Date.now() }));
    await rename(draft, join(this.#folder, RESULT));
  }

  /** For a run that never got as far as its jobs. */
  discard(): Promise<void> {
    return discard(this.#folder);
  }

  #attempt(write: () => void): void {
    try {
      if (!this.#fault) write();
    } catch (error) {
      this.#fault = error;
    }
  }
}

function recordsWith(prefix: string): string[] {
  try {
    const names = readdirSync(parentFolder()).filter((name) => name.startsWith(prefix));
    return names.map((name) => join(parentFolder(), name));
  } catch {
    return [];
  }
}

/** Of any working tree, since one that is never run again, or has been deleted, cannot clear its own. */
function hasExpired(folder: string): boolean {
  const stats = statSync(folder, { throwIfNoEntry: false });
  return stats !== undefined && Date.now() - stats.mtimeMs > KEPT_MS;
}

async function discard(folder: string): Promise<void> {
  await removeWorkFolderOf(folder);
  await removeFolder(folder);
}

/** The one that ended last. A record that is damaged, or of another version's format, counts as none. */
export async function readLastRun(top: string): Promise<LastRun | undefined> {
  const read = async (folder: string): Promise<LastRun> => ({
    ...Remembered.parse(JSON.parse(await readFile(join(folder, RESULT), 'utf8'))),
    top,
    folder,
  });
  const runs = await Promise.all(recordsWith(prefixOf(top)).map((folder) => read(folder).catch(() => [])));
  return runs.flat().sort((a, b) => b.endedAt - a.endedAt)[0];
}

export async function* logOf({ folder }: LastRun, job: string): AsyncGenerator<LogSegment> {
  await using file = await open(logFile(folder, job));
  for await (const line of file.readLines()) yield LogSegment.parse(JSON.parse(line));
}

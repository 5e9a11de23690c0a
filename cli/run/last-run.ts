/**
 * What is remembered of a working tree's last run on this machine. Each run writes to a folder of its own, so
 * runs at the same time leave each other alone: a log for each job, a link to the jobs' folders, and at its
 * end `run.json`.
 */
import { hash, randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { open, readdir, readFile, readlink, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { Artifact } from '../../protocol/artifacts.ts';
import { type LogEntry, LogSegment } from '../../protocol/logs.ts';
import { Instant, Strings } from '../../protocol/names.ts';
import { cacheFolder, KEPT_MS } from '../folders.ts';
import { RememberedOptions } from './remembered-options.ts';
import { RunReport } from './report.ts';

const RememberedRun = RunReport.extend({
  /** The text of its workflow, and of those that it calls. */
  files: Strings,
  artifacts: z.array(Artifact.extend({ path: z.string() })),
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
const WORK = 'work';
/** In a work folder, the link back to its record. Later runs use the same path for folders of their own. */
const OWNER = 'record';

const parentFolder = (): string => join(cacheFolder(), 'runs');
/** By the working tree and not by `origin`, since two clones are at different points of their work. */
const prefixOf = (top: string): string => `${hash('sha256', top).slice(0, 16)}-`;
const logFile = (folder: string, job: string): string => join(folder, `${job}.jsonl`);

/** A run goes on although it cannot be recorded, as on a full disk. `finish` then throws the cause. */
export class Recording {
  readonly #top: string;
  readonly #folder: string;
  readonly #startedAt = Date.now();
  #fault: unknown;

  constructor(top: string, workDir: string) {
    this.#top = top;
    this.#folder = join(parentFolder(), prefixOf(top) + randomUUID());
    this.#attempt(() => {
      mkdirSync(parentFolder(), { recursive: true });
      mkdirSync(this.#folder, { mode: 0o700 });
      symlinkSync(workDir, join(this.#folder, WORK));
      symlinkSync(this.#folder, join(workDir, OWNER));
    });
  }

  /** Only a job's latest attempt is kept. The runner has masked its entries. */
  log(job: string, entries: LogEntry[], after: number): void {
    const write = after === 0 ? writeFileSync : appendFileSync;
    if (entries.length > 0)
      this.#attempt(() => write(logFile(this.#folder, job), `${JSON.stringify({ after, entries })}\n`));
  }

  async finish(run: Omit<Remembered, 'endedAt'>): Promise<void> {
    // First, since it may free the room that is needed.
    await this.#discardOthers();
    if (this.#fault) throw this.#fault;
    const draft = join(this.#folder, 'draft.json');
    await writeFile(draft, JSON.stringify({ ...run, endedAt: Date.now() }));
    await rename(draft, join(this.#folder, RESULT));
  }

  /** For a run that never got as far as its jobs. */
  discard(): Promise<void> {
    return discard(this.#folder);
  }

  /** This working tree's runs that had ended when this one began, and anybody's that are a week old. */
  async #discardOthers(): Promise<void> {
    const changedAt = async (path: string) => (await stat(path).catch(() => undefined))?.mtimeMs ?? Infinity;
    const sweep = async (name: string): Promise<void> => {
      const folder = join(parentFolder(), name);
      const superseded =
        name.startsWith(prefixOf(this.#top)) && (await changedAt(join(folder, RESULT))) <= this.#startedAt;
      if (superseded || Date.now() - (await changedAt(folder)) > KEPT_MS) await discard(folder);
    };
    await Promise.all((await readdir(parentFolder())).map(sweep));
  }

  #attempt(write: () => void): void {
    try {
      if (!this.#fault) write();
    } catch (error) {
      this.#fault = error;
    }
  }
}

/** If the jobs' folders cannot be removed, the link to them stays, for the next run to try again. */
async function discard(folder: string): Promise<void> {
  const { removeTree } = await import('../../runner/remove-tree.ts');
  const workDir = await readlink(join(folder, WORK)).catch(() => undefined);
  const remove = async () => {
    const owner = workDir && (await readlink(join(workDir, OWNER)).catch(() => undefined));
    if (workDir && owner === folder) await removeTree(workDir);
    await removeTree(folder);
  };
  await remove().catch(() => {});
}

/** The one that ended last. A record that is damaged, or of another version's format, counts as none. */
export async function readLastRun(top: string): Promise<LastRun | undefined> {
  const names = (await readdir(parentFolder()).catch(() => [])).filter((name) =>
    name.startsWith(prefixOf(top)),
  );
  const read = async (folder: string): Promise<LastRun> => ({
    ...Remembered.parse(JSON.parse(await readFile(join(folder, RESULT), 'utf8'))),
    top,
    folder,
  });
  const runs = await Promise.all(names.map((name) => read(join(parentFolder(), name)).catch(() => [])));
  return runs.flat().sort((a, b) => b.endedAt - a.endedAt)[0];
}

export async function* logOf({ folder }: LastRun, job: string): AsyncGenerator<LogSegment> {
  await using file = await open(logFile(folder, job));
  for await (const line of file.readLines()) yield LogSegment.parse(JSON.parse(line));
}

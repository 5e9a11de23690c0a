/** Reads workflows from a host: a commit's own, and those that they call in other repositories. */
import { ForgeRefused } from '../../../forge/errors.ts';
import type { Caller, RepositoryReader } from '../../../forge/forge.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import type { Strings } from '../../../protocol/core/names.ts';
import { LIMITS as WORKFLOW_LIMITS } from '../../../workflow/core/limits.ts';
import { WorkflowError } from '../../../workflow/core/problem.ts';
import type { Workflow } from '../../../workflow/parse/model.ts';
import { followCalls, type RemoteFile, remoteFile } from '../../../workflow/plan/call.ts';
import { readingOf } from '../../ci/runs/workflows.ts';
import type { Cell } from '../../platform/cell.ts';
import { resolveRef } from './commits.ts';
import type { ForgeContext } from './context.ts';

/** For all workflows of one event. Each costs calls to the host, and a stranger's pull request chooses them. */
const MOST_CALLED = 100;

interface Workflows {
  files: Strings;
  tooLarge: string[];
  parsed: Workflow[];
  /** Those that cannot be parsed or are too large. Intake says what is wrong with each. */
  broken: string[];
  weight: number;
}

/** Parses each file of one event once, as long as they do not weigh too much together. */
class Reader {
  readonly #cell: Cell;
  readonly #known: Map<string, Workflow | undefined>;
  weight: number;

  constructor(cell: Cell, before?: Workflows) {
    this.#cell = cell;
    this.#known = new Map(before?.broken.map((file) => [file, undefined]));
    for (const workflow of before?.parsed ?? []) this.#known.set(workflow.file, workflow);
    this.weight = before?.weight ?? 0;
  }

  /** Nothing if it is broken. */
  read(files: Strings, file: string): Workflow | undefined {
    if (!this.#known.has(file)) {
      const { result, weight } = readingOf(this.#cell, files, file);
      this.weight += weight;
      if (this.weight > WORKFLOW_LIMITS.commitWeight) {
        throw new ForgeRefused(
          413,
          `with ${file}, its workflows pass the limit of ${WORKFLOW_LIMITS.commitWeight} in weight: they are too large together`,
        );
      }
      this.#known.set(file, result instanceof WorkflowError ? undefined : result);
    }
    return this.#known.get(file);
  }
}

export async function workflowsAt(
  { cell, forge, compute }: ForgeContext,
  repository: string,
  sha: string,
): Promise<Workflows> {
  const { files, tooLarge } = await forge.reader(repository).workflowFiles(sha);
  const reader = new Reader(cell);
  const parsed = compute(() => Object.keys(files).flatMap((file) => reader.read(files, file) ?? []));
  const sound = new Set(parsed.map(({ file }) => file));
  return {
    files,
    tooLarge,
    parsed,
    broken: [...Object.keys(files).filter((file) => !sound.has(file)), ...tooLarge],
    weight: reader.weight,
  };
}

export function unlessBroken<T>(compute: () => T): T | undefined {
  try {
    return compute();
  } catch (error) {
    if (error instanceof WorkflowError) return undefined;
    throw error;
  }
}

/**
 * The files found, and what `callers` reach elsewhere. A file that may not be read is left out, as if it were not
 * there. `unknownRef` is one that a readable repository does not show.
 */
export async function withCalled(
  { cell, forge, compute }: ForgeContext,
  found: Workflows,
  callers: Workflow[],
  caller: Caller,
): Promise<{ files: Strings; unknownRef?: string }> {
  const commits = new Map<string, { repository: RepositoryReader; sha: string } | undefined>();
  let unknownRef: string | undefined;

  /** Once for each ref, so that the files of one call come from one commit. */
  const commitOf = async ({ repository: name, ref }: RemoteFile) => {
    const key = `${name}@${ref}`;
    if (!commits.has(key)) {
      const repository = await forge.callable(name, caller);
      const sha = repository && (await calledCommit(repository, ref));
      commits.set(key, repository && sha ? { repository, sha } : undefined);
      if (repository && !sha) unknownRef ??= key;
    }
    return commits.get(key);
  };

  const read = async (remote: RemoteFile): Promise<string | undefined> => {
    if (!/^\.github\/workflows\/[^/]+$/.test(remote.path)) return undefined;
    try {
      const commit = await commitOf(remote);
      return await commit?.repository.file(remote.path, commit.sha);
    } catch (error) {
      // A 401 is about the App's key, which may be in the middle of being replaced.
      if (error instanceof ForgeRefused && error.status !== 401) return undefined;
      throw error;
    }
  };

  const all = { ...found.files };
  const reader = new Reader(cell, found);
  const asked = new Set<string>();
  const load = async (key: string): Promise<Workflow | undefined> => {
    const remote = remoteFile(key);
    if (remote && !asked.has(key)) {
      if (asked.add(key).size > MOST_CALLED)
        throw new ForgeRefused(
          413,
          `its workflows call more than ${MOST_CALLED} workflows of other repositories`,
        );
      const text = await read(remote);
      if (text !== undefined) all[key] = text;
      if (Buffer.byteLength(Object.values(all).join('')) > LIMITS.requestBytes)
        throw new ForgeRefused(
          413,
          `its workflows and those that they call take over ${LIMITS.requestBytes} bytes`,
        );
    }
    return Object.hasOwn(all, key) ? compute(() => reader.read(all, key)) : undefined;
  };
  for (const workflow of callers) await followCalls(workflow, load);
  return { files: all, unknownRef };
}

/** As on GitHub, a tag goes before a branch of the same name. */
async function calledCommit(repository: RepositoryReader, ref: string): Promise<string | undefined> {
  if (/^[0-9a-f]{40}$/i.test(ref)) return (await repository.commitOf(ref))?.sha;
  const found = await resolveRef(repository, ref, ['tags', 'heads']);
  return 'sha' in found ? found.sha : undefined;
}

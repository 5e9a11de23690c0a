import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { aborted } from 'node:util';
import { ApiError } from '../../protocol/core/errors.ts';
import { shareAdvice } from '../../protocol/git/repositories.ts';
import { sameName } from '../../workflow/core/template.ts';
import type { Execution } from '../core/execution.ts';
import { cellHosting } from '../git/addresses.ts';
import { sending } from '../git/credentials.ts';
import { exportCommit, gitIn } from '../git/git.ts';
import type { GitHubToken } from '../git/github-token.ts';
import { type OwnRepository, type Snapshot, unpackSnapshot } from '../git/snapshot.ts';
import type { JobLog } from '../output/job-log.ts';
import type { Folders } from '../workspace/folders.ts';
import { exportRemote, type RemoteSource } from './remote.ts';

/** The repository that a workflow or action came from, to which its `$/` refers. */
export type Origin = 'own' | { repository: string; ref: string };

/** The repositories that one job takes files from. Each is fetched once, into the job's own folder. */
export class Repositories {
  readonly own: OwnRepository;
  readonly #execution: Execution;
  readonly #folders: Folders;
  readonly #log: JobLog;
  readonly #token: GitHubToken;
  readonly #exported = new Map<string, { directory: string; commit: string }>();
  #snapshot?: Promise<Snapshot>;

  constructor(execution: Execution, folders: Folders, log: JobLog, token: GitHubToken) {
    this.#execution = execution;
    this.#folders = folders;
    this.#log = log;
    this.#token = token;
    const { frame, actionsToken } = execution.assignment;
    const fact = (key: string): string => String(frame.contexts.github[key] ?? '');
    this.own = {
      repository: fact('repository'),
      serverUrl: fact('server_url'),
      ref: fact('ref'),
      commit: fact('sha'),
      token: actionsToken,
    };
  }

  /** Unpacked once, for all the steps that ask. If that fails, or its step is stopped, the next one tries itself. */
  async snapshot(signal: AbortSignal): Promise<Snapshot> {
    signal.throwIfAborted();
    const snapshot = this.#snapshot?.catch(() => this.#unpack(signal)) ?? this.#unpack(signal);
    this.#snapshot = snapshot;
    await Promise.race([snapshot, aborted(signal, snapshot)]);
    signal.throwIfAborted();
    return snapshot;
  }

  async #unpack(signal: AbortSignal): Promise<Snapshot> {
    signal.throwIfAborted();
    const pack = await this.#execution.snapshot(signal).catch((cause: unknown) => {
      if (!(cause instanceof ApiError && cause.code === 'not-found')) throw cause;
      throw new Error(`this run came without a snapshot of ${this.own.repository}`, { cause });
    });
    const { assignment, host } = this.#execution;
    const directory = join(this.#folders.scratch, 'snapshot.git');
    const payload = assignment.frame.contexts.github.event;
    return unpackSnapshot(directory, pack, { ...this.own, payload }, { env: host.env, signal });
  }

  /** A folder with the repository's files. */
  async files(origin: Origin, signal: AbortSignal): Promise<string> {
    const key = origin === 'own' ? origin : keyOf(origin.repository, origin.ref);
    const known = this.#exported.get(key);
    if (known) return known.directory;

    const { assignment, host } = this.#execution;
    const directory = await mkdtemp(join(this.#folders.actions, 'repository-'));
    let commit = this.own.commit;
    if (origin === 'own' && !assignment.fromGitHub) {
      const snapshot = await this.snapshot(signal);
      await exportCommit(gitIn(snapshot.directory, { env: host.env, signal }), commit, directory);
    } else {
      const { repository, ref } = origin === 'own' ? { ...this.own, ref: commit } : origin;
      const [owner = '', repo = ''] = repository.split('/');
      commit = await exportRemote({ ...this.#sourceOf(repository), signal }, { owner, repo, ref }, directory);
      this.#log.write(`Using ${repository}@${ref} (${commit})`);
    }
    this.#exported.set(key, { directory, commit });
    return directory;
  }

  #sourceOf(repository: string): RemoteSource {
    const { assignment, host } = this.#execution;
    const { env, stateDir } = host;
    const { fromGitHub, hosted, jobToken, frame } = assignment;
    const cell = cellHosting(repository, hosted);
    if (cell) {
      const config = fromGitHub ? sending(jobToken, cell.server) : {};
      const advice = fromGitHub
        ? shareAdvice(repository, { restricted: frame.contexts.github.secret_source === 'None' })
        : 'An uploaded run can use only public repositories';
      // It may be private, and must not stay where the runner's next job can read it.
      return { env, actionsUrl: cell.server, config, advice, stateDir: this.#folders.scratch };
    }
    if (!fromGitHub || hosted) return { env, stateDir };
    const { serverUrl } = this.own;
    const fromServer = { env, actionsUrl: serverUrl, config: sending(this.#token.value, serverUrl) };
    // The one private repository that the token opens. It must not stay where the runner's next job can read it.
    if (sameName(repository, this.own.repository)) return { ...fromServer, stateDir: this.#folders.scratch };
    // On an Enterprise Server, `acme/action` must not come from whoever is called acme on github.com.
    return env.WAGGLE_ACTIONS_URL ? { env, stateDir } : { ...fromServer, stateDir };
  }

  /** Known once the job has taken files from there. */
  commitOf(repository: string, ref: string): string | undefined {
    return this.#exported.get(keyOf(repository, ref))?.commit;
  }
}

function keyOf(repository: string, ref: string): string {
  return `${repository.toLowerCase()}@${ref}`;
}

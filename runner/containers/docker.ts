import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../protocol/core/errors.ts';
import type { Strings } from '../../protocol/core/names.ts';
import type { Execution } from '../core/execution.ts';
import { inheritedEnv, pick } from '../core/inherited-env.ts';
import { copyDockerSettings, hasDockerLogin } from '../home/docker-settings.ts';
import { homeKind, userHome } from '../home/kind.ts';
import type { JobLog } from '../output/job-log.ts';
import { type CaptureOptions, capture } from '../processes/capture.ts';
import type { Invocation } from '../processes/job-processes.ts';
import type { Folders } from '../workspace/folders.ts';
import { limitFlags } from './limits.ts';
import { engineSocket, type Mount } from './mounts.ts';

/** Variables that would steer the docker client itself, were they put in its environment. */
const STEERS_CLIENT =
  /^(PATH|HOME|TMPDIR|(DOCKER|BUILDX|BUILDKIT|LD|DYLD|SSL_CERT|XDG)_.*|.*_PROXY|GO(DEBUG|GC|MAXPROCS|MEMLIMIT))$/i;
const REMOVAL_TIMEOUT_MS = 60_000;
/** A tar archive ends with two blocks of zeros. */
const EMPTY_ARCHIVE = '\0'.repeat(1024);

type Kind = 'container' | 'network' | 'image';

interface Credentials {
  username: string;
  password: string;
}

interface DockerOptions {
  execution: Pick<Execution, 'host' | 'assignment'>;
  folders: Folders;
  log: JobLog;
  /** Runs a long command with its output in the log, and throws if it fails. */
  runLogged(invocation: Invocation, stop: AbortSignal): Promise<void>;
}

/** One job's use of the docker command line. It remembers what it made, so that all of it can be removed. */
export class Docker {
  /** Labels this job's containers, and begins their names. */
  readonly label = `waggle-${randomBytes(6).toString('hex')}`;
  /** Flags that hold a container to the pool's limits. */
  readonly limits: string[];
  readonly socket: Mount;
  readonly #options: DockerOptions;
  readonly #env: Strings;
  readonly #made = { container: new Set<string>(), network: new Set<string>(), image: new Set<string>() };
  readonly #images = new Map<string, string>();
  #names = 0;
  #used = false;
  #emptyImage: Promise<string> | undefined;

  constructor(options: DockerOptions) {
    const { host, assignment } = options.execution;
    this.#options = options;
    this.limits = limitFlags(assignment.containerLimits);
    this.socket = engineSocket(host.env.DOCKER_HOST);
    this.#env = { ...inheritedEnv(host.env), ...pick(host.env, (name) => name.startsWith('DOCKER_')) };
  }

  /** The job needs an engine, and has found one. */
  get used(): boolean {
    return this.#used;
  }

  async requireEngine(neededBy: string, signal: AbortSignal): Promise<void> {
    if (this.#used) return;
    await this.call(['version', '--format', '{{.Server.APIVersion}}'], signal).catch((cause: unknown) => {
      signal.throwIfAborted();
      throw new Error(`${neededBy} needs a Docker engine, and this runner has none: ${messageOf(cause)}`, {
        cause,
      });
    });
    this.#used = true;
  }

  async call(
    args: string[],
    signal: AbortSignal,
    { env, input }: { env?: Strings; input?: CaptureOptions['input'] } = {},
  ): Promise<string> {
    return (await capture('docker', args, { ...this.invocation(args, env), signal, input })).trim();
  }

  /** Runs another of the runner's programs on the way to a container. */
  callTool(file: string, args: string[], signal: AbortSignal): Promise<string> {
    return capture(file, args, { ...this.invocation(args), signal });
  }

  /** `env` wins: a workflow's JAVA_HOME or LANG passes through the client's environment, where the runner's also is. */
  invocation(args: string[], env: Strings = {}): Invocation {
    return { file: 'docker', args, cwd: this.#options.folders.scratch, env: { ...this.#env, ...env } };
  }

  /** Names something before it is made, so that it is removed even if the making is interrupted. */
  reserve(kind: Kind, suffix = String(this.#names++)): string {
    const name = `${this.label}-${suffix}`;
    this.#made[kind].add(name);
    return name;
  }

  /** From now on the container is known by its id. */
  identify(name: string, id: string): void {
    this.#made.container.delete(name);
    this.#made.container.add(id);
  }

  printLog(id: string, signal: AbortSignal): Promise<void> {
    return this.#options.runLogged(this.invocation(['logs', '--tail=1000', id]), signal);
  }

  async pull(image: string, signal: AbortSignal, credentials?: Credentials): Promise<string> {
    if (!/^\w\S*$/.test(image)) throw new Error(`"${image}" is not the name of an image`);
    if (this.#images.has(image)) return image;
    try {
      if (credentials) await this.#pullAs(credentials, image, signal);
      else await this.#runWithLogins(['pull', image], signal);
    } catch (cause) {
      if (!(await this.#mayUseLocal(image, signal)))
        throw new Error(`the image ${image} could not be pulled: ${messageOf(cause)}`, { cause });
      this.#options.log.warn(`The image ${image} could not be pulled, so the one on this machine is used.`);
    }
    this.#images.set(image, image);
    return image;
  }

  async build(dockerfile: string, signal: AbortSignal): Promise<string> {
    const built = this.#images.get(dockerfile);
    if (built) return built;
    const tag = this.reserve('image');
    await this.#runWithLogins(
      ['build', '--force-rm', '--tag', tag, '--file', dockerfile, dirname(dockerfile)],
      signal,
    );
    this.#images.set(dockerfile, tag);
    return tag;
  }

  emptyImage(signal: AbortSignal): Promise<string> {
    const tag = this.reserve('image', 'empty');
    // With the label, its id is no other job's.
    const args = ['import', `--change=LABEL ${this.label}=""`, '-', tag];
    this.#emptyImage ??= this.call(args, signal, { input: [EMPTY_ARCHIVE] }).then(() => tag);
    return this.#emptyImage;
  }

  /** Best effort: by now the job's result is decided. */
  async remove(kind: Kind, name: string): Promise<void> {
    this.#made[kind].delete(name);
    const flags = { container: ['--force', '--volumes'], network: [], image: ['--no-prune'] }[kind];
    await this.call([kind, 'rm', ...flags, name], AbortSignal.timeout(REMOVAL_TIMEOUT_MS)).catch(
      (error: unknown) =>
        this.#options.log.write(`Could not remove the ${kind} ${name}: ${messageOf(error)}`),
    );
  }

  async removeAll(kind: Kind): Promise<void> {
    await Promise.all([...this.#made[kind]].map((name) => this.remove(kind, name)));
  }

  /** On a shared runner, an image that is there may be private to another tenant, or have been planted by one. */
  async #mayUseLocal(image: string, signal: AbortSignal): Promise<boolean> {
    const { host, assignment } = this.#options.execution;
    if (host.env.WAGGLE_LOCAL_IMAGES !== 'true' || assignment.fork) return false;
    return this.call(['image', 'inspect', '--format={{.Id}}', image], signal).then(Boolean, () => false);
  }

  /** With the job's logins once a step has made any, and until then with the runner's, which a fork never gets. */
  async #runWithLogins(args: string[], signal: AbortSignal): Promise<void> {
    const { execution, folders, runLogged } = this.#options;
    const jobs = join(folders.home, '.docker');
    const own =
      homeKind(execution.host) === 'fresh' && (execution.assignment.fork || (await hasDockerLogin(jobs)));
    await runLogged(this.invocation(args, own ? { DOCKER_CONFIG: jobs } : {}), signal);
  }

  /** The login lives in a folder of its own, for this one pull. */
  async #pullAs({ username, password }: Credentials, image: string, signal: AbortSignal): Promise<void> {
    const { log, folders, runLogged, execution } = this.#options;
    log.masker.add(password);
    const config = await mkdtemp(join(folders.scratch, 'docker-'));
    const env = { DOCKER_CONFIG: config };
    const registry = /^([^/]*[.:][^/]*|localhost)\//.exec(image)?.slice(1) ?? [];
    try {
      const users = execution.host.env;
      await copyDockerSettings(
        { env: users, from: userHome(users), trusted: !execution.assignment.fork, log },
        config,
      );
      await this.call(['login', `--username=${username}`, '--password-stdin', ...registry], signal, {
        env,
        input: [password],
      });
      await runLogged(this.invocation(['pull', image], env), signal);
    } finally {
      await rm(config, { recursive: true, force: true });
    }
  }
}

/** Passes variables into a container by name where it can, which keeps secrets out of `ps`. */
export function passEnv(variables: Strings): { flags: string[]; env: Strings } {
  return {
    flags: Object.entries(variables).flatMap(([name, value]) => [
      '--env',
      STEERS_CLIENT.test(name) ? `${name}=${value}` : name,
    ]),
    env: pick(variables, (name) => !STEERS_CLIENT.test(name)),
  };
}

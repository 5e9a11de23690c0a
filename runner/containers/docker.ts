import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../protocol/errors.ts';
import type { Strings } from '../../protocol/names.ts';
import type { ContainerLimits } from '../../protocol/pools.ts';
import type { Environment } from '../execution.ts';
import { inheritedEnv, pick } from '../inherited-env.ts';
import type { JobLog } from '../output/job-log.ts';
import { capture } from '../processes/capture.ts';
import type { Invocation } from '../processes/job-processes.ts';
import { limitFlags } from './limits.ts';

/** Variables that would steer the docker client itself, were they put in its environment. */
const STEERS_CLIENT = /^(PATH|HOME|TMPDIR|(DOCKER|BUILDX|BUILDKIT|LD|DYLD|SSL_CERT|XDG)_.*|.*_PROXY)$/i;
const REMOVAL_TIMEOUT_MS = 60_000;

interface Credentials {
  username: string;
  password: string;
}

interface DockerOptions {
  /** The runner's own environment. */
  env: Environment;
  scratch: string;
  limits?: ContainerLimits;
  log: JobLog;
  /** Runs a long command with its output in the log, and throws if it fails. */
  runLogged(invocation: Invocation, stop: AbortSignal): Promise<void>;
}

/** One job's use of the docker command line. It remembers what it made, so that `close` can remove it. */
export class Docker {
  /** Labels this job's containers, and begins their names. */
  readonly label = `waggle-${randomBytes(6).toString('hex')}`;
  /** Flags that hold a container to the pool's limits. */
  readonly limits: string[];
  readonly #options: DockerOptions;
  readonly #env: Strings;
  readonly #made = { container: new Set<string>(), network: new Set<string>(), image: new Set<string>() };
  readonly #images = new Map<string, string>();
  #names = 0;
  #checked = false;

  constructor(options: DockerOptions) {
    this.#options = options;
    this.limits = limitFlags(options.limits);
    this.#env = { ...inheritedEnv(options.env), ...pick(options.env, (name) => name.startsWith('DOCKER_')) };
  }

  async requireEngine(neededBy: string, signal: AbortSignal): Promise<void> {
    if (this.#checked) return;
    await this.call(['version', '--format', '{{.Server.APIVersion}}'], signal).catch((cause: unknown) => {
      signal.throwIfAborted();
      throw new Error(`${neededBy} needs a Docker engine, and this runner has none: ${messageOf(cause)}`, {
        cause,
      });
    });
    this.#checked = true;
  }

  async call(args: string[], signal: AbortSignal, env: Strings = {}): Promise<string> {
    return (await capture('docker', args, { ...this.invocation(args, env), signal })).trim();
  }

  invocation(args: string[], env: Strings = {}): Invocation {
    return { file: 'docker', args, cwd: this.#options.scratch, env: { ...env, ...this.#env } };
  }

  /** Names something before it is made, so that it is removed even if the making is interrupted. */
  reserve(kind: 'container' | 'network' | 'image'): string {
    const name = `${this.label}-${this.#names++}`;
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
    if (credentials) await this.#pullAs(credentials, image, signal);
    else await this.#options.runLogged(this.invocation(['pull', image]), signal);
    this.#images.set(image, image);
    return image;
  }

  async build(dockerfile: string, signal: AbortSignal): Promise<string> {
    const built = this.#images.get(dockerfile);
    if (built) return built;
    const tag = this.reserve('image');
    const args = ['build', '--tag', tag, '--file', dockerfile, dirname(dockerfile)];
    await this.#options.runLogged(this.invocation(args), signal);
    this.#images.set(dockerfile, tag);
    return tag;
  }

  /** Best effort: by now the job's result is decided. */
  async remove(kind: 'container' | 'network' | 'image', name: string): Promise<void> {
    this.#made[kind].delete(name);
    const flags = { container: ['--force', '--volumes'], network: [], image: ['--no-prune'] }[kind];
    await this.call([kind, 'rm', ...flags, name], AbortSignal.timeout(REMOVAL_TIMEOUT_MS)).catch(
      (error: unknown) =>
        this.#options.log.write(`Could not remove the ${kind} ${name}: ${messageOf(error)}`),
    );
  }

  async close(): Promise<void> {
    for (const kind of ['container', 'network', 'image'] as const) {
      await Promise.all([...this.#made[kind]].map((name) => this.remove(kind, name)));
    }
  }

  /** The login lives in a folder of its own, for this one pull. */
  async #pullAs({ username, password }: Credentials, image: string, signal: AbortSignal): Promise<void> {
    const { log, scratch, runLogged } = this.#options;
    log.masker.add(password);
    const config = await mkdtemp(join(scratch, 'docker-'));
    const env = { ...this.#env, DOCKER_CONFIG: config };
    const registry = /^([^/]*[.:][^/]*|localhost)\//.exec(image)?.slice(1) ?? [];
    try {
      const login = ['login', `--username=${username}`, '--password-stdin', ...registry];
      await capture('docker', login, { cwd: scratch, env, signal, input: [password] });
      await runLogged({ ...this.invocation(['pull', image]), env }, signal);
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

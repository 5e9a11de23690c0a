// A job's `container` and `services`.

import * as z from 'zod';
import { backoffMs } from '../../protocol/core/backoff.ts';
import { messageOf } from '../../protocol/core/errors.ts';
import type { JsonObject, Strings } from '../../protocol/core/names.ts';
import {
  evaluateAs,
  expected,
  type Scope,
  Text,
  TextList,
  TextMap,
} from '../../workflow/expressions/evaluate.ts';
import type { StepsJob } from '../../workflow/parse/model.ts';
import type { Execution } from '../core/execution.ts';
import { pause } from '../core/retry.ts';
import type { JobLog } from '../output/job-log.ts';
import { splitArguments } from '../processes/arguments.ts';
import type { Folders } from '../workspace/folders.ts';
import { type Docker, passEnv } from './docker.ts';
import { type Mount, mountFlags } from './mounts.ts';
import { NODE_FITS_CONTAINERS, NODE_MOUNT } from './node.ts';

export const HOME_IN_CONTAINER = '/github/home';

const Spec = z.preprocess(
  (value) => (typeof value === 'string' || value === null ? { image: value } : value),
  z.strictObject(
    {
      image: Text.default('').transform((image) => image.replace(/^docker:\/\//, '')),
      credentials: z.strictObject({ username: Text.default(''), password: Text.default('') }).nullish(),
      env: TextMap.default({}),
      ports: TextList.default([]),
      volumes: TextList.default([]),
      options: Text.default(''),
      entrypoint: Text.default(''),
      command: Text.default(''),
    },
    expected('an image or a mapping'),
  ),
);
type Spec = z.infer<typeof Spec>;

interface ContainerSpecs {
  job?: Spec;
  services: [name: string, Spec][];
}

export interface Containers {
  network: string;
  /** The container that steps run in, and its image's PATH. */
  job?: { id: string; path: string };
  services: { name: string; id: string }[];
  /** Their part of the `job` context. */
  context: JsonObject;
}

interface Surroundings {
  execution: Execution;
  docker: Docker;
  log: JobLog;
  folders: Folders;
}

/** An empty image means no container, which is how a matrix makes one optional. */
export function containerSpecs({ container, services }: StepsJob, scope: Scope): ContainerSpecs | undefined {
  const job = container && evaluateAs(Spec, container, scope);
  const named =
    services && evaluateAs(z.record(z.string(), Spec, expected('a mapping')).nullable(), services, scope);
  const specs = {
    job: job?.image ? job : undefined,
    services: Object.entries(named ?? {}).filter(([, { image }]) => image !== ''),
  };
  return specs.job || specs.services.length > 0 ? specs : undefined;
}

export async function startContainers(
  surroundings: Surroundings,
  specs: ContainerSpecs,
  signal: AbortSignal,
): Promise<Containers> {
  const { docker, execution } = surroundings;
  const network = docker.reserve('network');
  // A test database has a password such as "postgres", and a laptop may be on any network.
  const exposure = execution.host.dedicated
    ? []
    : ['--opt=com.docker.network.bridge.host_binding_ipv4=127.0.0.1'];
  await docker.call(['network', 'create', '--label', docker.label, ...exposure, network], signal);
  const job = specs.job && (await startJobContainer(surroundings, specs.job, network, signal));

  const services: Containers['services'] = [];
  for (const [name, spec] of specs.services) {
    const flags = [
      `--network-alias=${name}`,
      ...(spec.entrypoint ? [`--entrypoint=${spec.entrypoint}`] : []),
    ];
    services.push({
      name,
      id: await start(docker, spec, { network, flags, args: splitArguments(spec.command) }, signal),
    });
  }
  const described: [string, JsonObject][] = [];
  for (const service of services) {
    await untilHealthy(surroundings, service, signal);
    const ports = parsePorts(await docker.call(['port', service.id], signal));
    described.push([service.name, { id: service.id, network, ports }]);
  }
  const context = { container: { id: job?.id, network }, services: Object.fromEntries(described) };
  return { network, job, services, context };
}

export async function printServiceLog(
  { docker, log }: Surroundings,
  { name, id }: Containers['services'][number],
  signal: AbortSignal,
): Promise<void> {
  log.write(`Log of the service ${name}`, 'group');
  await docker.printLog(id, signal).catch((error: unknown) => log.write(messageOf(error)));
  log.write('', 'endgroup');
}

async function startJobContainer(
  { docker, folders }: Surroundings,
  spec: Spec,
  network: string,
  signal: AbortSignal,
): Promise<Containers['job']> {
  const { workspace, temp, workflow, commands, actions, toolCache } = folders;
  // Each at its own path, so that `github.workspace` and GITHUB_WORKSPACE are both right inside.
  const mounts: Mount[] = [
    docker.socket,
    ...[workspace, temp, workflow, commands, actions, toolCache].map((host) => ({ host, container: host })),
    { host: folders.containerHome, container: HOME_IN_CONTAINER },
    ...(NODE_FITS_CONTAINERS ? [NODE_MOUNT] : []),
  ];
  const flags = ['--workdir', workspace, ...mountFlags(mounts), '--entrypoint=tail'];
  const withHome = { ...spec, env: { HOME: HOME_IN_CONTAINER, ...spec.env } };
  const id = await start(docker, withHome, { network, flags, args: ['-f', '/dev/null'] }, signal);
  const env = await docker.call(
    ['inspect', '--format', '{{range .Config.Env}}{{println .}}{{end}}', id],
    signal,
  );
  return {
    id,
    path: /^PATH=(.*)$/m.exec(env)?.[1] ?? '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin',
  };
}

async function start(
  docker: Docker,
  spec: Spec,
  { network, flags, args }: { network: string; flags: string[]; args: string[] },
  signal: AbortSignal,
): Promise<string> {
  await docker.pull(spec.image, signal, spec.credentials?.password ? spec.credentials : undefined);
  const passed = passEnv({ CI: 'true', GITHUB_ACTIONS: 'true', ...spec.env });
  const name = docker.reserve('container');
  const create = [
    ...['create', '--name', name, '--label', docker.label, '--network', network],
    ...spec.ports.map((port) => `--publish=${port}`),
    ...spec.volumes.map((volume) => `--volume=${volume}`),
    ...splitArguments(spec.options),
    ...docker.limits,
    ...passed.flags,
    ...flags,
    spec.image,
    ...args,
  ];
  const id = await docker.call(create, signal, { env: passed.env });
  // The options may have given it another name.
  docker.identify(name, id);
  await docker.call(['start', id], signal);
  return id;
}

async function untilHealthy(
  surroundings: Surroundings,
  service: Containers['services'][number],
  signal: AbortSignal,
): Promise<void> {
  const format = '{{if .State.Health}}{{.State.Health.Status}}{{end}}';
  for (let polls = 0; ; polls++) {
    const health = await surroundings.docker.call(['inspect', '--format', format, service.id], signal);
    if (health === '' || health === 'healthy') return;
    if (health !== 'starting') {
      await printServiceLog(surroundings, service, signal);
      throw new Error(`the service "${service.name}" is ${health}`);
    }
    await pause(backoffMs(polls, { firstMs: 100, longestMs: 2000 }), signal);
  }
}

/** From lines such as `5432/tcp -> 0.0.0.0:49153`. IPv6 may have been given another port, so IPv4's wins. */
function parsePorts(listing: string): Strings {
  const lines = [/^(\d+)\/\w+ -> .*:(\d+)$/gm, /^(\d+)\/\w+ -> [\d.]+:(\d+)$/gm].flatMap((pattern) => [
    ...listing.matchAll(pattern),
  ]);
  return Object.fromEntries(lines.map(([, inner, outer]) => [inner, outer]));
}

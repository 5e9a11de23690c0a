// A container has a loopback of its own. A small process in it listens there, and passes each connection
// on to a socket file that the runner serves. So nothing has to listen on a network.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Docker } from './docker.ts';
import { mountFlags } from './mounts.ts';
import { lendLibraries, NODE_IN_CONTAINER, scriptContainer } from './node.ts';

/** It prints its port, and ends when its input does. It works in the socket's folder, whose path may be too long for one. */
const RELAY = `
  const net = require('node:net');
  const server = net.createServer((near) => {
    require('node:stream').pipeline(near, net.connect('./' + process.argv[1]), near, () => {});
  });
  server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
  process.stdin.on('end', () => process.exit()).resume();`;

/** Returns the port in the job's container. The relay lasts until `closed` fires. */
export async function relayInJobContainer(
  docker: Docker,
  container: string,
  socket: string,
  closed: AbortSignal,
): Promise<number> {
  await lendLibraries(docker, container, closed);
  const exec = ['exec', '--interactive', '--workdir', dirname(socket), container];
  return startRelay(docker, [...exec, NODE_IN_CONTAINER, '--eval', RELAY, basename(socket)], closed);
}

/** A Docker action's container has only its own process, so it shares the network of this one, which is `name`. */
export async function relayInOwnContainer(
  docker: Docker,
  { name, network }: { name: string; network: string | undefined },
  socket: string,
  closed: AbortSignal,
): Promise<number> {
  const flags = [
    ...['--interactive', '--workdir=/sockets', ...(network ? ['--network', network] : [])],
    ...mountFlags([{ host: dirname(socket), container: '/sockets' }]),
  ];
  const run = await scriptContainer(docker, { name, flags, script: RELAY }, closed);
  return startRelay(docker, [...run, basename(socket)], closed);
}

async function startRelay(docker: Docker, command: string[], closed: AbortSignal): Promise<number> {
  const { file, args, cwd, env } = docker.invocation(command);
  // In a session of its own, so that it outlives a Ctrl-C for the sake of the post steps.
  const relay = spawn(file, args, { cwd, env, detached: true, signal: closed, killSignal: 'SIGKILL' });
  const ended = Promise.all([text(relay.stderr), once(relay, 'close')]).then(([complaint]) => {
    throw new Error(`the runner's Node does not run in the container: ${complaint.trim()}`);
  });
  // The client prints some of its own complaints where the port would be.
  const port = Number(await Promise.race([once(relay.stdout, 'data'), ended]));
  return Number.isInteger(port) ? port : ended;
}

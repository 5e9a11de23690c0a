// A container has a loopback of its own. A small process in it listens there, and passes each connection
// on to a socket file that the runner serves. So nothing has to listen on a network.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import type { Docker } from './docker.ts';
import { NODE_IN_CONTAINER } from './start.ts';

/** It prints its port, and ends when its input does. */
const RELAY = `
  const net = require('node:net');
  const server = net.createServer((near) => {
    require('node:stream').pipeline(near, net.connect(process.argv[1]), near, () => {});
  });
  server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
  process.stdin.on('end', () => process.exit()).resume();`;

/** Returns the port in the container. The relay lasts until `closed` fires. */
export async function startRelay(
  docker: Docker,
  container: string,
  socket: string,
  closed: AbortSignal,
): Promise<number> {
  const exec = ['exec', '--interactive', container, NODE_IN_CONTAINER, '--eval', RELAY, socket];
  const { file, args, cwd, env } = docker.invocation(exec);
  // In a session of its own, so that it outlives a Ctrl-C for the sake of the post steps.
  const relay = spawn(file, args, { cwd, env, detached: true, signal: closed, killSignal: 'SIGKILL' });
  const ended = Promise.all([text(relay.stderr), once(relay, 'close')]).then(([complaint]) => {
    throw new Error(`the runner's Node does not run in the job's container: ${complaint.trim()}`);
  });
  return Number(await Promise.race([once(relay.stdout, 'data'), ended]));
}

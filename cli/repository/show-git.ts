/** Runs git as the user would: with their hooks, and with its progress and its prompts on the terminal. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { BadInput } from '../core/bad-input.ts';
import { gitEnv } from './git.ts';

interface Options {
  cwd: string;
  signal?: AbortSignal;
  /** A token, and an address on the one host that is to get it. */
  login?: { token: string; url: string };
}

/** The token stays out of the arguments and the files. The empty value drops other helpers. */
function helperFor(url: string): string[] {
  const helper = `credential.${new URL(url).origin}.helper`;
  const answer = '!f() { echo username=token; echo "password=$WAGGLE_GIT_TOKEN"; }; f';
  return ['-c', `${helper}=`, '-c', `${helper}=${answer}`];
}

/** Standard output stays free for `--json`. */
export async function showGit(args: string[], { cwd, signal, login }: Options): Promise<void> {
  const child = spawn('git', [...(login ? helperFor(login.url) : []), ...args], {
    cwd,
    signal,
    env: { ...gitEnv(), WAGGLE_GIT_TOKEN: login?.token },
    stdio: ['inherit', 2, 2],
  });
  const [code] = await once(child, 'close').catch((error: unknown) => {
    if (signal?.aborted) throw new BadInput('git was interrupted');
    throw error;
  });
  if (code !== 0) throw new BadInput('git could not finish, and has said why above');
}

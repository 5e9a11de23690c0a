/** A passphrase is never an argument, which other users of the machine could see and the shell would remember. */
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { BadInput } from '../core/bad-input.ts';
import { readStandardInput } from '../core/read-text.ts';

const VARIABLE = 'WAGGLE_PASSPHRASE';
const LEAST_CHARACTERS = 8;
const MOST_BYTES = 4096;

export async function readPassphrase(): Promise<string> {
  const passphrase = process.env[VARIABLE] || (await (process.stdin.isTTY ? ask('Passphrase: ') : piped()));
  if (passphrase) return passphrase;
  throw new BadInput(
    `there is no passphrase. Type it at the prompt, set ${VARIABLE}, or give it on standard input`,
  );
}

/** One that is typed is asked for twice, since nothing can open an export without it. */
export async function readNewPassphrase(): Promise<string> {
  const passphrase = await readPassphrase();
  if (passphrase.length < LEAST_CHARACTERS)
    throw new BadInput(`a passphrase needs at least ${LEAST_CHARACTERS} characters`);
  const isTyped = !process.env[VARIABLE] && process.stdin.isTTY;
  if (isTyped && (await ask('Once more: ')) !== passphrase) throw new BadInput('the two passphrases differ');
  return passphrase;
}

/** The last line break is that of `echo` or an editor. */
async function piped(): Promise<string> {
  return (await readStandardInput(MOST_BYTES)).replace(/\r?\n$/, '');
}

async function ask(prompt: string): Promise<string> {
  const unseen = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: unseen, terminal: true });
  process.stderr.write(prompt);
  try {
    return await terminal.question('');
  } catch {
    throw new BadInput('no passphrase was given');
  } finally {
    terminal.close();
    process.stderr.write('\n');
  }
}

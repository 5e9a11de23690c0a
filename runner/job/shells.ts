import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, resolve } from 'node:path';
import { split } from 'shlex';

interface Shell {
  /** The program and its arguments, in which `{0}` stands for the script's path. */
  words: string[];
  extension: string;
  wrap(script: string): string;
}

const KNOWN = new Map([
  ['bash', { args: ['--noprofile', '--norc', '-e', '-o', 'pipefail', '{0}'], extension: '.sh' }],
  ['sh', { args: ['-e', '{0}'], extension: '.sh' }],
  ['python', { args: ['{0}'], extension: '.py' }],
  ['pwsh', { args: ['-command', ". '{0}'"], extension: '.ps1' }],
  ['powershell', { args: ['-command', ". '{0}'"], extension: '.ps1' }],
]);

/** A step's `shell`. With none, it is `fallback -e`: unlike `shell: bash`, that has no `pipefail`. */
export function shellFor(setting: string | undefined, fallback: 'bash' | 'sh'): Shell {
  const [program = fallback, ...given] = setting?.trim() ? split(setting) : [fallback, '-e', '{0}'];
  const known = KNOWN.get(basename(program).toLowerCase());
  const args = given.length > 0 ? given : (known?.args ?? []);
  if (!args.some((arg) => arg.includes('{0}'))) {
    throw new Error(
      `the shell "${setting}" is not one of bash, sh, python and pwsh, so it needs {0} where the script's path goes`,
    );
  }
  const extension = known?.extension ?? '';
  return {
    words: [program, ...args],
    extension,
    wrap: extension === '.ps1' ? wrapPowerShell : (script) => script,
  };
}

/** Stops at the first error, and passes on the last program's exit code. */
function wrapPowerShell(script: string): string {
  const exit = 'if (Test-Path -LiteralPath variable:\\LASTEXITCODE) { exit $LASTEXITCODE }';
  return `$ErrorActionPreference = 'stop'\n${script}\n${exit}`;
}

/** A program with a slash in its name is not looked for. */
export function findOnPath(program: string, path: string): string | undefined {
  if (program.includes('/')) return undefined;
  return path
    .split(delimiter)
    .filter((folder) => folder !== '')
    .map((folder) => resolve(folder, program))
    .find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

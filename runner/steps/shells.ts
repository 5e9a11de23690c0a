import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, resolve } from 'node:path';
import { splitArguments } from '../processes/arguments.ts';

interface Shell {
  program: string;
  /** As they are written, with `{0}` for the script's path. */
  format: string;
  extension: string;
  argumentsFor(scriptFile: string): string[];
  wrap(script: string): string;
}

const BUILT_IN = new Map([
  ['bash', { format: '--noprofile --norc -e -o pipefail {0}', extension: '.sh' }],
  ['sh', { format: '-e {0}', extension: '.sh' }],
  ['python', { format: '{0}', extension: '.py' }],
  ['pwsh', { format: `-command ". '{0}'"`, extension: '.ps1' }],
  ['powershell', { format: `-command ". '{0}'"`, extension: '.ps1' }],
]);

const PLACEHOLDERS = /\{\{|\}\}|\{0\}/g;

/**
 * A step's `shell`. With none, it is `fallback -e`: unlike `shell: bash`, that has no `pipefail`.
 * As on GitHub, the program is all that comes before the first space, and only a bare name is built in.
 */
export function shellFor(setting: string | undefined, fallback: 'bash' | 'sh'): Shell {
  const [program = '', ...rest] = (setting || `${fallback} -e {0}`).split(' ');
  const builtIn = BUILT_IN.get(program.toLowerCase());
  const format = rest.join(' ').trimStart() || builtIn?.format;
  if (!format?.includes('{0}')) {
    throw new Error(
      `the shell "${setting}" is not one of bash, sh, python and pwsh, so it needs {0} where the script's path goes`,
    );
  }
  if (/[{}]/.test(format.replace(PLACEHOLDERS, '')))
    throw new Error(`the shell "${setting}" has a brace that is not part of {0}. Write it twice`);
  const extension = builtIn?.extension ?? '';
  return {
    program,
    format,
    extension,
    argumentsFor: (scriptFile) =>
      splitArguments(format).map((word) =>
        word.replace(PLACEHOLDERS, (found) => (found === '{0}' ? scriptFile : found.charAt(0))),
      ),
    wrap: extension === '.ps1' ? wrapPowerShell : (script) => script,
  };
}

/** Stops at the first error, and passes on the last program's exit code. */
function wrapPowerShell(script: string): string {
  const exit = 'if (Test-Path -LiteralPath variable:\\LASTEXITCODE) { exit $LASTEXITCODE }';
  return `$ErrorActionPreference = 'stop'\n${script}\n${exit}`;
}

/** A relative path is looked for there too, and not in the workspace, as on GitHub. */
export function findOnPath(program: string, path: string): string | undefined {
  if (isAbsolute(program)) return isExecutable(program) ? program : undefined;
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

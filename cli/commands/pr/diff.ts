import { styleText } from 'node:util';
import { type Command, Option } from 'commander';
import * as z from 'zod';
import type { BrowserRoute } from '../../../protocol/git/browse.ts';
import { answer } from '../../session/request.ts';
import { onPull, withPull } from './options.ts';
import type { ProjectOptions } from './project.ts';
import type { Selected } from './select.ts';

interface Options extends ProjectOptions {
  nameOnly?: boolean;
  patch?: boolean;
  color: 'always' | 'never' | 'auto';
  allowEscapeSequences?: boolean;
}

const listFiles = {
  path: '/pulls/:number/files',
  input: z.object({ number: z.int() }),
  reply: z.array(z.looseObject({ filename: z.string() })),
} satisfies BrowserRoute;

export function registerDiff(pr: Command): void {
  onPull(pr, 'diff')
    .description("print a pull request's own changes")
    .option('--name-only', 'print only the names of the changed files')
    .addOption(
      new Option('--patch', 'print each commit as a patch, for "git am"').conflicts(['nameOnly', 'json']),
    )
    .addOption(
      new Option('--color <WHEN>', 'when to use colours')
        .choices(['always', 'never', 'auto'])
        .default('auto'),
    )
    .option('--allow-escape-sequences', 'print control characters as they are, which a terminal would obey')
    .action(withPull(diff));
}

async function diff({ project, pull: { number } }: Selected, options: Options): Promise<void> {
  if (options.json || options.nameOnly) {
    const files = await project.list(listFiles, { number });
    return answer(
      options,
      files,
      files.map(({ filename }) => filename),
    );
  }
  // One character for each byte, so that a file in any encoding comes through unchanged.
  const exact = (await project.changesOf(number, options.patch ? 'patch' : 'diff')).toString('latin1');
  const shown = options.allowEscapeSequences ? exact : withControlsSpelled(exact);
  process.stdout.write(
    Buffer.from(options.color === 'never' ? shown : coloured(shown, options.color === 'always'), 'latin1'),
  );
  if (shown !== exact)
    console.error('Control characters in it are spelled out. To apply it, add --allow-escape-sequences');
}

/** The bytes of the control characters that no text file needs, and of the marks that reorder a line, in UTF-8. */
const CONTROLS = /[^\t\n\f\r -~\x80-\xff]|\r(?!\n)|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]/g;

/** A reviewer must see that they are there, so they are not just left out. */
export function withControlsSpelled(bytes: string): string {
  return bytes.replace(CONTROLS, (found) => {
    const code = Buffer.from(found, 'latin1').toString().charCodeAt(0);
    return `<U+${code.toString(16).toUpperCase().padStart(4, '0')}>`;
  });
}

const STYLES = [
  [/^(diff |index |--- |\+\+\+ )/, 'bold'],
  [/^@@/, 'cyan'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
] as const;

function coloured(text: string, always: boolean): string {
  return text.replace(/^[^\r\n]+/gm, (line) => {
    const [, style] = STYLES.find(([start]) => start.test(line)) ?? [];
    return style ? styleText(style, line, { validateStream: !always }) : line;
  });
}

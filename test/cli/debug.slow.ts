/** `waggle run --debug`, on the terminal that util-linux's `script` gives it. */
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { describe, expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { CI, isAlive, ROOT, sandbox, workflow } from './sandbox.ts';

const PROMPT = /debug:\S*[$#] /;
const QUESTION = /\[s\]hell\? /;

function debug(box) {
  const line = `exec '${process.execPath}' '${join(ROOT, 'bin/waggle.js')}' run --debug`;
  const run = box.start([], { command: ['script', '--quiet', '--return', '--command', line, '/dev/null'] });
  const screen = () => stripVTControlCharacters(run.output.stdout).replaceAll('\r', '');
  let read = 0;
  /** Waits for the pattern in what has not been read yet, and then types. */
  async function after(pattern, keys = '') {
    const match = await until(() => pattern.exec(screen().slice(read)));
    read += match.index + match[0].length;
    run.child.stdin.write(keys);
    return match;
  }
  return { after, screen, ended: run.ended };
}

describe.runIf(process.platform === 'linux')('--debug', () => {
  test("opens a shell with the step's folder and variables, and retries or goes on", async () => {
    const box = sandbox({
      'sub/file': '',
      'inner/action.yml': `runs:
  using: composite
  steps: [{ shell: bash, working-directory: sub, env: { INNER: inner }, run: test -e fixed }]`,
      [CI]: workflow(`
  job:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - { run: exit 9, continue-on-error: true }
      - run: echo EARLIER=earlier >> "$GITHUB_ENV"
      - { name: Composite, uses: ./inner, env: { OWN: own } }
      - { name: Hopeless, run: exit 3 }
      - run: echo "went on $((1 + 1))"`),
    });
    const { after, screen, ended } = debug(box);

    await after(/Paused for debugging\.\n(.*\n)*job: step "Composite" exited with code 1\n/);
    await after(PROMPT, 'echo "${PWD##*/} $EARLIER $OWN $INNER"; sleep 600\n');
    // This Ctrl-C is for `sleep`, and not for the run.
    await after(/sub earlier own inner\n/, '\x03');
    await after(PROMPT, 'touch fixed; exit\n');
    await after(QUESTION, 'r\n');
    await after(/step "Hopeless" exited with code 3\n/);
    await after(PROMPT, 'exit\n');
    await after(QUESTION, 'what\n');
    await after(QUESTION, 'c\n');

    expect((await ended).code).toBe(1);
    expect(screen()).toMatch(/went on 2\n(.*\n)*.*✗ job .* step "Hopeless" exited with code 3\n/);
  });

  test('takes failed jobs in turn, of which Ctrl-D at the question fails one and Ctrl-C cancels the rest', async () => {
    const box = sandbox({
      [CI]: workflow(`
  job:
    runs-on: ubuntu-latest
    strategy: { fail-fast: false, matrix: { n: [1, 2, 3] } }
    steps:
      - run: exit 1
      - if: failure()
        run: echo "handled $((0 + \${{ matrix.n }}))"`),
    });
    const { after, screen, ended } = debug(box);

    await after(PROMPT, 'exit\n');
    await after(QUESTION, '\x04');
    const [, interrupted] = await after(/job \((\d)\): step .* exited with code 1\n/);
    await after(PROMPT, 'exit\n');
    await after(QUESTION, '\x03');

    expect((await ended).code).toBe(1);
    expect(screen().match(/Type "exit"/g)).toHaveLength(2);
    expect(screen()).toContain('CI: cancelled');
    expect(screen()).not.toContain(`handled ${interrupted}`);
  });

  test('closes its shell when the command is told to end', async () => {
    const box = sandbox({ [CI]: workflow('  job: { runs-on: ubuntu-latest, steps: [run: exit 1] }') });
    const { after, ended } = debug(box);

    await after(PROMPT, 'echo "shell $$ of $PPID"\n');
    const [, shell, command] = await after(/shell (\d+) of (\d+)/);
    process.kill(Number(command), 'SIGTERM');

    expect((await ended).code).toBe(1);
    expect(isAlive(Number(shell))).toBe(false);
  });
});

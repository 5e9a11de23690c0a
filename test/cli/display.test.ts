import { PassThrough } from 'node:stream';
import { stripVTControlCharacters } from 'node:util';
import { afterEach, expect, test, vi } from 'vitest';
import { Progress } from '../../cli/display/progress.ts';
import { safeLines } from '../../cli/display/text.ts';
import type { JobView, RunView } from '../../protocol/ci/runs.ts';

const HOSTILE = 'a\x1b]0;title\x07\x1b[2J\x9b1A\x07\u202eb';

afterEach(() => vi.unstubAllEnvs());

function screen(isTTY: boolean) {
  vi.stubEnv('TERM', 'xterm');
  const stream = Object.assign(new PassThrough({ encoding: 'utf8' }), {
    isTTY,
    rows: 12,
    getColorDepth: () => 1,
  });
  return {
    progress: new Progress(stream, { nameWorkflows: false, showIds: false }),
    drawn: (): string => stream.read() ?? '',
  };
}

function job(name: string, rest: Partial<JobView> = {}): JobView {
  return {
    id: name,
    key: name,
    name,
    matrix: null,
    state: 'queued',
    conclusion: null,
    outputs: {},
    attempts: 0,
    logLines: 0,
    ...rest,
  };
}

function run(jobs: JobView[], rest: Partial<RunView> = {}): RunView {
  const event = { repository: 'a/b', event: 'push', ref: 'refs/heads/main', sha: '' };
  return {
    id: 'r',
    number: 1,
    attempt: 1,
    workflow: 'CI',
    file: 'ci.yml',
    state: 'running',
    conclusion: null,
    createdAt: 0,
    jobs,
    ...event,
    ...rest,
  };
}

test('a pipe gets plain prefixed lines and a summary with times', () => {
  const { progress, drawn } = screen(false);
  const build = job('build', { state: 'completed', conclusion: 'success', startedAt: 0, endedAt: 61_000 });
  const view = run([build], { conclusion: 'success', endedAt: 62_000 });
  progress.update(view);
  progress.log(view, build, [
    { step: 1, at: 0, kind: 'begin', text: 'Compile' },
    { step: 1, at: 0, text: '\x1b[31mred\x1b[0m\n10%\r100%' },
  ]);
  progress.ended(view, build);
  progress.summarize([view]);

  expect(drawn().split('\n')).toEqual([
    'CI (ci.yml)',
    '[build] ▸ Compile',
    '[build]   red',
    '[build]   100%',
    '[build] ✓ success in 1m 01s',
    '',
    'CI: success in 1m 02s',
    '  ✓ build   1m 01s',
    '',
  ]);
});

test('a terminal gets a list of the open jobs that fits it, and that the summary replaces', () => {
  const { progress, drawn } = screen(true);
  const busy = job('busy', { state: 'running', startedAt: Date.now() });
  const view = run([...Array.from({ length: 30 }, (_, n) => job(`idle ${n}`)), busy]);
  progress.log(view, busy, [{ step: 1, at: 0, kind: 'begin', text: 'Compile' }]);
  progress.update(view);

  const footer = stripVTControlCharacters(drawn()).split('\n').slice(2, -1);
  expect(footer).toHaveLength(6);
  expect(footer[1]).toMatch(/busy .*Compile/);
  expect(footer[5]).toBe('0 of 31 jobs ended, 1 running');
  progress.close();
  expect(drawn()).toBe('\r\x1b[6A\x1b[J');
});

test('nothing that a job says reaches the terminal as a control sequence', () => {
  const { progress, drawn } = screen(true);
  const hostile = job(`${HOSTILE}\n✓ forged`, { state: 'running', reason: `${HOSTILE}\n✓ forged` });
  const view = run([hostile], { title: HOSTILE, reason: HOSTILE });
  progress.log(view, hostile, [
    { step: 1, at: 0, kind: 'begin', text: HOSTILE },
    { step: 1, at: 0, text: `${HOSTILE}\n✓ forged` },
  ]);
  progress.update(view);
  progress.remark(view, hostile, HOSTILE);
  progress.summarize([view]);

  const text = drawn();
  for (const sequence of ['\x1b]', '\x1b[2J', '\x9b', '\x07', '\u202e', '\n✓ forged'])
    expect(text).not.toContain(sequence);
});

test("a job's colours may stay, and end with their line", () => {
  expect(safeLines('\x1b[8mhidden\x1b[1A\nplain', true)).toEqual(['\x1b[8mhidden\x1b[0m', 'plain']);
});

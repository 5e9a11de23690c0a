import { describe, expect, test } from 'vitest';
import { Log } from '../../web/job/log.ts';
import { isOpen, Rows } from '../../web/job/rows.ts';
import { neighbour, Search } from '../../web/job/search.ts';
import { marked, piecesOf, plain } from '../../web/parts/ansi.ts';

/** `kind:text`, or plain output. */
function lines(...given: string[]) {
  return given.map((line, at) => {
    const [, kind, text] = /^(?:(\w+):)?(.*)$/s.exec(line);
    return { number: 0, step: 0, at, kind, text };
  });
}

function logOf(...given: string[]) {
  const log = new Log(1);
  log.append(lines(...given));
  return log;
}

function shown(log: Log, choices = new Map(), watchedSince = Infinity) {
  const rows = new Rows(log, (fold) => isOpen(fold, choices, watchedSince));
  return Array.from({ length: rows.count }, (_, row) => {
    expect(rows.rowOf(rows.lineAt(row))).toBe(row);
    return log.lines[rows.lineAt(row)].text;
  });
}

describe('folding', () => {
  const log = logOf(
    ...['begin:Install', 'fetched', 'end:success'],
    ...[
      'begin:Test',
      'group:quiet',
      'a',
      'endgroup:',
      'group:loud',
      'error:boom',
      'error:more',
      'end:failure',
    ],
    ...['begin:Post', 'cleaning'],
  );

  test('what failed or still runs is open, and so is a group with an error', () => {
    expect(shown(log)).toEqual(['Install', 'Test', 'quiet', 'loud', 'boom', 'more', 'Post', 'cleaning']);
    expect(log.errors).toEqual([8]);
  });

  test("the reader's choices win, and a step that ended under their eyes stays open", () => {
    expect(
      shown(
        log,
        new Map([
          [3, false],
          [4, true],
          [11, false],
        ]),
        1,
      ),
    ).toEqual(['Install', 'fetched', 'Test', 'Post']);
  });

  test('a line knows what to unfold to be seen', () => {
    expect(log.around(5).map(({ head }) => head)).toEqual([3, 4]);
    expect(log.around(12).map(({ head }) => head)).toEqual([11]);
  });

  test("a background step's lines are shown under it, and its groups and its end are its own", () => {
    const behind = { step: 1, background: 'Serve' };
    const mixed = new Log(1);
    for (const [marks, ...given] of [
      [behind, 'begin:Serve'],
      [{ step: 2 }, 'begin:Test', 'group:quiet'],
      [behind, 'listening'],
      [{ step: 2 }, 'hidden', 'endgroup:', 'error:refused'],
      [behind, 'error:crashed'],
      [{ step: 2 }, 'end:failure'],
      [{ step: 3 }, 'begin:Wait'],
      [behind, 'end:failure'],
      [{ step: 3 }, 'waited'],
    ])
      mixed.append(lines(...given).map((line) => ({ ...line, ...marks })));

    expect(shown(mixed)).toEqual([
      'Serve',
      'listening',
      'crashed',
      'Test',
      'quiet',
      'refused',
      'Wait',
      'waited',
    ]);
    expect(shown(mixed, new Map([[0, false]]))).toEqual([
      'Serve',
      'Test',
      'quiet',
      'refused',
      'Wait',
      'waited',
    ]);
    expect(mixed.errors.map((line) => mixed.around(line)[0].head)).toEqual([1, 0]);
    expect(mixed.folds.get(9).endedAt).toBeUndefined();
  });

  test('an end that closes nothing, and lines outside any step, do no harm', () => {
    expect(shown(logOf('endgroup:', 'stray', 'end:nonsense', 'after'))).toEqual(['stray', 'after']);
  });
});

describe('a line', () => {
  test.each([
    ['10%\r50%\r100%\r\u001b[K', '100%'],
    ['\u001b]0;a title\u0007\u001b[2Jkept\u001b(B', 'kept'],
    ['\u001b]8;;javascript:alert(1)\u001b\\link\u001b]8;;\u001b\\', 'link'],
    ['a\u202eb\u0000\tc', 'ab\tc'],
    ['<b>&amp;</b>\u001b[31m<i>', '<b>&amp;</b><i>'],
  ])('%j reads %j, in colour or without', (text, expected) => {
    expect(plain(text)).toBe(expected);
    expect(
      piecesOf(text)
        .map(({ text }) => text)
        .join(''),
    ).toBe(expected);
  });

  test('keeps its colours, also those of 256 and of 16 million', () => {
    expect(piecesOf('\u001b[1;31ma\u001b[0;38;5;21mb\u001b[0;48;2;1;2;3mc')).toMatchObject([
      { text: 'a', colour: '187, 0, 0', decorations: ['bold'] },
      { text: 'b', colour: '0, 0, 255' },
      { text: 'c', background: '1, 2, 3' },
    ]);
  });

  test('with thousands of colours is one piece', () => {
    expect(piecesOf('\u001b[31mx\u001b[32my'.repeat(2000))).toHaveLength(1);
  });

  test('has a match marked across a change of colour', () => {
    const pieces = marked(piecesOf('ab\u001b[31mcd\u001b[0mbc'), /bc/g);
    expect(
      pieces.map(({ text, decorations }) => (decorations.includes('match') ? `[${text}]` : text)),
    ).toEqual(['a', '[b]', '[c]', 'd', '[bc]']);
  });
});

test('a search takes its text literally, sees through colours and folds, and keeps up with the log', () => {
  const log = logOf('begin:a', 'F(\u001b[31mx)', 'f x', 'end:success');
  const search = new Search(log, 'f(x');
  expect(search.hits).toEqual([1]);
  log.append(lines('again f(x)'));
  expect(search.hits).toEqual([1, 4]);
  expect([neighbour(search.hits, 4, 1), neighbour(search.hits, 1, -1), neighbour(search.hits, 2, 1)]).toEqual(
    [1, 4, 4],
  );
});

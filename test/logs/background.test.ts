import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { indexSteps } from '../../cells/ci/logs/steps.ts';
import { logLines } from '../../cli/display/log-lines.ts';
import { numbered, rawText } from '../../protocol/ci/log-lines.ts';

const serve = { step: 0, at: 1, background: 'Serve' };
const check = { step: 1, at: 2 };
const entries = [
  { ...serve, kind: 'begin', text: 'Serve' },
  { ...check, kind: 'begin', text: 'Test' },
  { ...check, text: 'lo', unfinished: true },
  { ...serve, text: 'GET /\nGET /a' },
  { ...check, text: 'ng' },
  { ...check, kind: 'end', text: 'success' },
  { ...serve, kind: 'error', text: 'crashed' },
  { ...serve, at: 3, kind: 'end', text: 'failure' },
];

test("the index gives a background step its own end, after a later step's", () => {
  expect(indexSteps([], { after: 0, entries })).toMatchObject([
    { name: 'Serve', after: 0, until: 9, endedAt: 3, conclusion: 'failure' },
    { name: 'Test', after: 1, until: 7, endedAt: 2, conclusion: 'success' },
  ]);
});

test("in a terminal, each of a background step's lines says whose it is", () => {
  expect(logLines(entries, new PassThrough())).toEqual([
    '▸ Serve (in the background)',
    '▸ Test',
    '  lo',
    '  Serve │ GET /',
    '  Serve │ GET /a',
    '  ng',
    '  Serve │ error: crashed',
    '  Serve │ step ended: failure',
  ]);
});

test("in a raw log too, and no line is joined to another step's", () => {
  expect(rawText(numbered({ after: 0, entries: entries.slice(2, 5) }))).toBe(
    'lo\n[Serve] GET /\n[Serve] GET /a\nng\n',
  );
});

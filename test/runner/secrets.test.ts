/** No run of 8 characters of a secret shows anywhere, whatever the runner does with the text that holds it. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { JobLog } from '../../runner/output/job-log.ts';
import { LineSplitter } from '../../runner/output/lines.ts';
import { Matchers } from '../../runner/output/matchers.ts';
import { StepOutput } from '../../runner/output/step-output.ts';
import { StringSet } from '../../runner/output/string-set.ts';
import { scratch } from '../support/scratch.ts';
import { random, run } from './harness.ts';
import { leaks, secretOf, seeds } from './random-secrets.ts';

/** Reads output as a step's, and returns all that a reader would get. */
function reading(
  secrets,
  output,
  { workspace = '/work/app', below = () => 1e6, longestLine = undefined, end = 'end' } = {},
) {
  const entries = [];
  const log = new JobLog({ write: (entry) => entries.push(entry), full: false, room: async () => {} }, true);
  for (const secret of secrets) log.masker.add(secret);
  const matchers = new Matchers();
  matchers.add([
    { owner: 'cuts', pattern: [{ regexp: '^at (.{9})(.*)', code: 1, message: 2, loop: false }] },
  ]);
  const keep = (_, value) => log.write(value);
  const step = new StepOutput({
    log,
    matchers,
    effects: { setOutput: keep, saveState: keep, setEnv: keep, addPath: (path) => log.write(path) },
    places: { workspace, toHost: (path) => path },
    allowUnsecure: true,
  });
  const splitter = new LineSplitter(log.masker, step, longestLine);
  for (let rest = Buffer.from(output), length = 0; rest.length > 0; rest = rest.subarray(length)) {
    length = 1 + below(40);
    splitter.write(rest.subarray(0, length));
  }
  splitter[end]();
  if (step.failure) log.error(step.failure);
  return { entries, annotations: log.annotations() };
}

describe("in a step's output", () => {
  const LINES = [
    ...[
      '$',
      'at $',
      '::error::cannot reach $',
      '::warning title=$::x',
      '::notice file=$,line=1::x',
      '::error $::x',
    ],
    ...[
      '##[error]$',
      '##[warning title=$]x',
      '::group::$',
      '::debug::$',
      '::echo::$',
      '::set-output name=a::$',
    ],
    ...[
      '##[save-state name=a]$',
      '::set-env name=A::$',
      '::add-path::$',
      '::add-matcher::$',
      '::add-mask::$',
    ],
  ];
  const escaped = (value, special) => value.replace(special, encodeURIComponent);

  test('a secret is hidden in any line, as it is and as the toolkit escapes it', () => {
    for (const seed of seeds(60)) {
      const secret = secretOf(seed);
      const { below } = random(seed);
      const byToolkit = (line) => escaped(secret, /=\$/.test(line) ? /[%\r\n:,]/g : /[%\r\n]/g);
      const lines = LINES.map((line) =>
        line.replace('$', () => (line.startsWith('::') && below(2) ? byToolkit(line) : secret)),
      );
      const shown = reading([secret], lines.join('\n'), { below, longestLine: below(2) ? 30 : undefined });
      expect(leaks(secret, shown), `seed ${seed}: ${JSON.stringify(secret)}`).toEqual([]);
    }
  });

  test('and where a killed process broke off inside it', () => {
    for (const seed of seeds(100)) {
      const secret = secretOf(seed);
      const start = secret.slice(0, random(seed).below(secret.length));
      expect(leaks(secret, reading([secret], `key ${start}`, { end: 'breakOff' })), `seed ${seed}`).toEqual(
        [],
      );
    }
  });

  test('the text around it stays as it was', () => {
    const output =
      '::error title=a p%25ss,word b,file=/work/app/src/a.ts,line=3::cannot reach p%25ss,word%0Aagain';
    expect(reading(['p%25ss,word', 'app'], output).annotations).toEqual([
      { level: 'error', title: 'a ***', file: 'src/a.ts', line: 3, message: 'cannot reach ***\nagain' },
    ]);
  });

  test('a value for add-mask is hidden whether or not it was escaped', () => {
    const { entries } = reading([], '::add-mask::a%25b%zz\na%25b%zz a%b%zz');
    expect(entries.at(-1).text).toBe('*** ***');
  });

  test('a matcher does not get a secret that colours had split', () => {
    const { annotations } = reading(['QXZJKVW23456789'], 'at QXZJK\x1b[1mVW234\x1b[0m56789 is wrong here');
    expect(annotations).toMatchObject([{ title: '*** is wr', message: 'ong here' }]);
  });

  test('a matcher file that is not JSON is not quoted', () => {
    const workspace = scratch();
    writeFileSync(join(workspace, 'key'), 'QXZJKVW23456789');
    expect(reading([], '::add-matcher::key', { workspace }).annotations).toMatchObject([
      { message: '::add-matcher:: failed: the file is not JSON' },
    ]);
  });
});

test('the search finds the longest string at each position, as a plain one does', () => {
  for (const seed of seeds(300)) {
    const { text } = random(seed);
    // The last two have the same low byte, which is all that the filter sees.
    const letters = [...'ab\0\u0162'];
    const strings = Array.from({ length: 6 }, () => text(letters, 7));
    const haystack = text([...strings, ...letters], 20);
    const set = new StringSet();
    for (const string of strings) set.add(string);
    const expected = haystack.split('').flatMap((_, start) => {
      const length = Math.max(
        0,
        ...strings.filter((each) => haystack.startsWith(each, start)).map((each) => each.length),
      );
      return length > 0 ? [{ start, end: start + length }] : [];
    });
    expect(set.find(haystack), `seed ${seed}`).toEqual(expected);
  }
});

test("a value that a workflow takes out of a secret is masked, and is the workflow's to pass on", async () => {
  const { printed, outputs } = await run(
    [
      {
        run: 'echo "$DOTENV" >> $GITHUB_ENV; echo LINK=https://example.invalid >> $GITHUB_ENV',
        env: { DOTENV: '${{ secrets.DOTENV }}' },
      },
      { run: 'echo $PASSWORD $PORT $LINK ${{ fromJSON(secrets.JSON).project }}' },
    ],
    {
      assignment: {
        secrets: { DOTENV: 'PASSWORD=https://hunter2\nPORT=80', JSON: '{"project":"acme-staging"}' },
      },
      job: { outputs: { project: '${{ fromJSON(secrets.JSON).project }}' } },
    },
  );
  expect(printed).toEqual(['*** 80 https://example.invalid ***']);
  expect(outputs).toEqual({ project: 'acme-staging' });
});

test('ordinary words stay, although a secret has them too', async () => {
  const secrets = {
    DATABASE: 'postgres://app:QXZJKVW23456789@db.internal/production',
    KEY_FILE: JSON.stringify({ stage: 'production', auth_uri: 'https://accounts.example/auth' }, null, 2),
  };
  const job = await run(
    [
      { run: 'printf "URL=%s\\nSTAGE=production\\n" "${{ secrets.DATABASE }}" >> $GITHUB_ENV' },
      { run: 'echo $STAGE; echo "::echo::$(echo https:)//api.test"', 'continue-on-error': true },
      { name: 'Deploy to production', run: 'exit 1' },
    ],
    { assignment: { secrets } },
  );
  expect(job.printed).toEqual(['production']);
  expect(job.annotations[0].message).toContain('"https://api.test"');
  expect(job.reason).toContain('"Deploy to production"');
});

test('an error that is too long is masked before it is cut', async () => {
  const format = `format(format('{0}{1}{{', '${'.'.repeat(421)}', secrets.KEY))`;
  const { annotations } = await run([{ run: `\${{ ${format} }}` }], {
    assignment: { secrets: { KEY: 'QXZJKVW23456789' } },
  });
  expect(annotations[0].message).toMatch(/\.{421}\*\*\*\{$/);
});

/**
 * The CPU time that a step's output costs the runner, with a secret of 46 KB against one of 32 bytes.
 *
 * Each turn registers the secret and a job's tokens, and then takes 100 MB of build output through the runner's
 * own reading of lines, commands and masks, in reads of 64 KB. One line in a thousand holds a line of the secret.
 * The contestants take turns, and a figure is a ratio of medians.
 */
import { createHash } from 'node:crypto';
import { JobLog } from '../../runner/output/job-log.ts';
import { LineSplitter } from '../../runner/output/lines.ts';
import { Matchers } from '../../runner/output/matchers.ts';
import { StepOutput } from '../../runner/output/step-output.ts';
import { percentile, range, type Scenario } from './core/scenario.ts';

const [LOG_BYTES, READ_BYTES, TURNS] = [100_000_000, 64 * 1024, 5];

const noise = (seed: string): string => createHash('sha384').update(seed).digest('base64');

const SECRETS = {
  short: noise('short').slice(0, 32),
  // As in a PEM file, and as in a JSON file whose lines all begin alike.
  key: range(708)
    .map((n) => noise(`key ${n}`))
    .join('\n'),
  json: JSON.stringify(
    Object.fromEntries(range(1000).map((n) => [`setting_${n}`, noise(`json ${n}`).slice(0, 25)])),
    null,
    2,
  ),
};

export const scenario: Scenario = {
  targets: { keyOverShort: { atMost: 2 }, jsonOverShort: { atMost: 2 } },
  async run() {
    const turns = range(TURNS).map(() => ({
      short: cpuMs(SECRETS.short),
      key: cpuMs(SECRETS.key),
      json: cpuMs(SECRETS.json),
    }));
    const median = (name: keyof typeof SECRETS, part: 'adding' | 'all') =>
      percentile(
        turns.map((turn) => turn[name][part]),
        50,
      );
    return {
      keyOverShort: median('key', 'all') / median('short', 'all'),
      jsonOverShort: median('json', 'all') / median('short', 'all'),
      shortMbPerCpuSecond: LOG_BYTES / 1000 / median('short', 'all'),
      addingKeyMs: median('key', 'adding'),
    };
  },
};

function cpuMs(secret: string): { adding: number; all: number } {
  const shown = secret.split('\n').slice(0, 2).at(-1)?.trim() ?? '';
  const lines = range(10_000).map((n) =>
    n % 1000 === 0 ? `using ${shown}` : `compiled src/module-${n}/setting_${n}.ts to ${noise(`line ${n}`)}`,
  );
  const output = Buffer.from(`${lines.join('\n')}\n`);
  let last = '';
  const log = new JobLog(
    {
      write: ({ text }) => {
        if (text.includes('using ')) last = text;
      },
      full: false,
      room: async () => {},
    },
    false,
  );
  const ignore = (): void => {};
  const splitter = new LineSplitter(
    log.masker,
    new StepOutput({
      log,
      matchers: new Matchers(),
      effects: { setOutput: ignore, saveState: ignore, setEnv: ignore, addPath: ignore },
      places: { workspace: '/', toHost: (path) => path },
      allowUnsecure: false,
    }),
  );

  const start = process.cpuUsage();
  const spent = (): number => {
    const { user, system } = process.cpuUsage(start);
    return (user + system) / 1000;
  };
  for (const each of [secret, ...range(3).map((n) => `wgl_job_acme_${noise(`token ${n}`)}`)])
    log.masker.add(each);
  const adding = spent();
  for (let sent = 0; sent < LOG_BYTES; sent += output.length)
    for (let at = 0; at < output.length; at += READ_BYTES)
      splitter.write(output.subarray(at, at + READ_BYTES));
  const all = spent();
  if (!last.includes('using ***')) throw new Error('the secret was not masked');
  return { adding, all };
}

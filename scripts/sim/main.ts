/** `npm run sim`. See docs/simulator.md. */
import { setImmediate } from 'node:timers/promises';
import { Command, InvalidArgumentError, Option } from 'commander';
import { countsOf, describeFailure, summarize } from './report.ts';
import { CUTS, sabotage } from './sabotage.ts';
import type { Result } from './simulate.ts';

function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to 999999999.`);
  };
}

const options = new Command('npm run sim --')
  .description(
    "Runs a cell's real handlers under a virtual clock and injected faults, and checks what they do.",
  )
  .option('--seeds <count>', 'how many seeds to run', wholeNumber(1), 1)
  .option('--seed <first>', 'the first of them', wholeNumber(0), 1)
  .option('--move', 'add a second cell and a router, and move a tenant')
  .addOption(new Option('--git', 'push to a hosted repository, in place of running jobs').conflicts('move'))
  .addOption(new Option('--queue', 'run a merge queue, in place of jobs').conflicts(['move', 'git']))
  .option('--bail', 'stop at the first seed with a violation')
  .option('--json', 'print only the counts; violations go to standard error')
  .addOption(new Option('--trace', 'print every call, fault and change of a job').conflicts('json'))
  .addOption(
    new Option('--without <safeguard>', 'break the cell on purpose').choices(['sweeper', ...CUTS.keys()]),
  )
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts<{
    seeds: number;
    seed: number;
    move?: true;
    git?: true;
    queue?: true;
    bail?: true;
    json?: true;
    trace?: true;
    without?: string;
  }>();

const cut = CUTS.get(options.without ?? '');
const confirmCut = cut && sabotage(cut);
const { simulate } = await import('./simulate.ts');
confirmCut?.();

const results: Result[] = [];
for (let seed = options.seed; seed < options.seed + options.seeds; seed++) {
  const result = await simulate(seed, {
    withoutSweeper: options.without === 'sweeper',
    move: options.move,
    git: options.git,
    queue: options.queue,
    print: options.trace && console.log,
  });
  results.push(result);
  if (result.violations.length > 0) {
    const print = options.json ? console.error : console.log;
    print(
      describeFailure(result, [
        ...(options.move ? ['--move'] : []),
        ...(options.git ? ['--git'] : []),
        ...(options.queue ? ['--queue'] : []),
        ...(options.without ? ['--without', options.without] : []),
      ]),
    );
    process.exitCode = 1;
    if (options.bail) break;
  }
  // A seed never yields to the event loop, which output and signals need.
  await setImmediate();
}
console.log(options.json ? JSON.stringify(countsOf(results)) : summarize(results));

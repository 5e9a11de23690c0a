import type { Command } from 'commander';
import pMap from 'p-map';
import { Canary, type CanaryReport, type Target } from '../../canary/canary.ts';
import { STAGES } from '../../canary/stages.ts';
import { getBreaker, listDeadLetters } from '../../protocol/admin/admin.ts';
import { listCells } from '../../protocol/admin/router.ts';
import { Client } from '../../protocol/client/client.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { BadInput, EXIT, type ExitCode } from '../core/bad-input.ts';
import { count, duration } from '../display/text.ts';
import { answer, type RequestOptions } from '../session/request.ts';
import { serverOf } from '../session/server.ts';
import { asAdmin, type Exit, wholeNumber } from './options.ts';

interface DoctorOptions extends RequestOptions {
  cell?: string;
  timeout: number;
}

interface Patient extends Target {
  name?: string;
  /** What the router met when it called the cell. */
  problem?: string;
}

interface Diagnosis extends CanaryReport {
  cell?: string;
  url: string;
  /** What needs an operator although jobs may run. */
  problems: string[];
}

export function register(program: Command, exit: Exit): void {
  asAdmin(program.command('doctor'))
    .summary('run a canary job in each cell, and name what is wrong')
    .description(
      'Takes one job through every cell behind a router, or through the cell at the URL, and looks at the breaker ' +
        'and the dead letters. It acts as the runner itself, in the tenant and pool "waggle-canary", and executes nothing. ' +
        'Exits with 1 if anything is wrong.',
    )
    .option('--cell <NAME>', 'behind a router, only this cell')
    .option('--timeout <SECONDS>', 'how long the job may take', wholeNumber(1, 600), 30)
    .action(async (options) => exit(await doctor(options)));
}

async function doctor(options: DoctorOptions): Promise<ExitCode> {
  const patients = await findCells(options);
  const cells = await pMap(patients, (patient) => examine(patient, options.timeout * 1000), {
    concurrency: 10,
  });
  const sick = cells.filter(({ fault, problems }) => fault || problems.length > 0);
  const verdict = `${cells.length - sick.length} of ${count(cells.length, 'cell')} healthy`;
  answer(options, { healthy: sick.length === 0, cells }, [...cells.flatMap(describe), verdict]);
  return sick.length === 0 ? EXIT.success : EXIT.failure;
}

/** Every cell behind a router, or the one at the URL. */
async function findCells(options: DoctorOptions): Promise<Patient[]> {
  const { url, token } = serverOf(options, 'admin');
  const admin = new Client({ url, token });
  const listed = await admin.call(listCells, {}).catch((error: unknown) => {
    if (!(error instanceof ApiError && error.code === 'not-found')) throw error;
  });
  if (!listed) return [{ admin, cell: new Client({ url }) }];

  const chosen = listed.cells.filter(({ name }) => options.cell === undefined || name === options.cell);
  if (chosen.length === 0) {
    const names = listed.cells.map(({ name }) => name).join(', ');
    throw new BadInput(`there is no cell "${options.cell}". There are: ${names}`);
  }
  return chosen.map(({ name, problem, url: cellUrl }) => ({
    name,
    problem,
    admin: new Client({ url, token, cell: name }),
    cell: new Client({ url: cellUrl }),
  }));
}

async function examine(patient: Patient, patienceMs: number): Promise<Diagnosis> {
  const report = await new Canary(patient).fly(patienceMs);
  const admitted = report.passed.some(({ stage }) => stage === 'admin');
  const problems = admitted
    ? await problemsOf(patient).catch((error: Error) => [`cannot read the cell's state: ${error.message}`])
    : [];
  if (patient.problem) problems.push(`the router cannot use the cell: ${patient.problem}`);
  return { cell: patient.name, url: patient.cell.url, ...report, problems };
}

async function problemsOf({ admin }: Target): Promise<string[]> {
  const [breaker, dead] = await Promise.all([admin.call(getBreaker, {}), admin.call(listDeadLetters, {})]);
  const problems = dead.queues
    .filter((queue) => queue.count > 0)
    .map(
      (queue) => `the ${queue.queue} queue has ${count(queue.count, 'dead letter')}. See "waggle dlq list"`,
    );
  if (dead.items.length > 0)
    problems.push(`${count(dead.items.length, 'item')} set aside. See "waggle dlq list"`);
  if (breaker.mode !== 'auto') {
    problems.push(`the intake breaker is forced ${breaker.mode}. "waggle breaker auto" hands it back`);
  } else if (breaker.state !== 'closed') {
    const cause = breaker.workers.find((worker) => worker.cause)?.cause;
    problems.push(`the intake breaker is ${breaker.state}${cause ? `, because ${cause}` : ''}`);
  }
  return problems;
}

function describe({ cell, url, passed, fault, problems }: Diagnosis): string[] {
  const failure = fault
    ? [
        `  ✗ ${fault.stage}: expected that ${STAGES[fault.stage].proves}`,
        `    ${fault.error}`,
        `    ${fault.advice}`,
      ]
    : [];
  return [
    cell ? `${cell} (${url})` : url,
    ...passed.map(({ stage, ms }) => `  ✓ ${stage}: ${STAGES[stage].proves} (${duration(ms)})`),
    ...failure,
    ...problems.map((problem) => `  ✗ ${problem}`),
  ];
}

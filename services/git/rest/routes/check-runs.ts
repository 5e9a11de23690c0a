import * as z from 'zod';
import { sendCheckEnded } from '../../../../cells/ci/checks/ended.ts';
import { workflowStates } from '../../../../cells/ci/checks/workflow-states.ts';
import {
  annotationCount,
  type CheckDetails,
  createCheckRun,
  latestCheckRuns,
  listCheckRuns,
  listSuite,
  readAnnotations,
  readCheckRun,
  readOutputs,
  type StoredCheck,
  updateCheckRun,
} from '../../../../cells/repositories/hosted/check-runs.ts';
import { ANNOTATIONS_PER_CALL } from '../../../../forge/forge.ts';
import { getWorkflowStates } from '../../../../protocol/git/browse.ts';
import { CheckConclusion, type CheckRun, CheckStatus } from '../../../../protocol/git/checks.ts';
import type { Pusher } from '../../../../protocol/git/refs.ts';
import { notFound, RestError, unprocessable } from '../core/errors.ts';
import { Id, ofBytes, omissible, Sha, Time, WebAddress } from '../core/input.ts';
import { commitIdOf } from '../core/lookups.ts';
import { Page } from '../core/paging.ts';
import { created, json, type Reply } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute, signedIn, writes } from '../core/route.ts';
import { appOf, checkRunObject } from '../shapes/checks.ts';

const POSTED_TO_A_COMMIT = 5000;

/** GitHub's limit. */
const LongText = ofBytes(65_535);
const Short = z.string().max(1000);
const Position = z.int().min(0);

const Annotation = z
  .object({
    path: z.string().max(4096),
    annotation_level: z.enum(['notice', 'warning', 'failure']),
    start_line: Position,
    end_line: Position,
    start_column: omissible(Position),
    end_column: omissible(Position),
    message: LongText,
    title: omissible(z.string().max(255)),
    raw_details: omissible(LongText),
  })
  .transform(
    ({
      start_column: first,
      end_column: last,
      ...given
    }): NonNullable<CheckDetails['annotations']>[number] => ({
      path: given.path,
      level: given.annotation_level,
      line: given.start_line,
      endLine: given.end_line,
      message: given.message,
      title: given.title,
      details: given.raw_details,
      columns: first === undefined ? undefined : [first, last ?? first],
    }),
  );

const Change = z.object({
  name: omissible(Short),
  external_id: omissible(Short),
  details_url: omissible(WebAddress),
  status: omissible(CheckStatus),
  conclusion: omissible(CheckConclusion),
  started_at: omissible(Time),
  completed_at: omissible(Time),
  output: omissible(
    z.object({
      title: omissible(Short),
      summary: LongText,
      text: omissible(LongText),
      annotations: z.array(Annotation).max(ANNOTATIONS_PER_CALL).default([]),
    }),
  ),
});
type Change = z.infer<typeof Change>;

const ById = z.object({ id: Id });

const Filter = z.object({
  check_name: omissible(z.string()),
  status: omissible(CheckStatus),
  app_id: omissible(z.coerce.number()),
  filter: z.enum(['latest', 'all']).default('latest'),
});

/** A conclusion completes a check, and any status but `completed` takes its conclusion away. */
function changed<T extends Omit<CheckRun, 'id' | 'createdAt'>>(check: T, change: Change, now: number): T {
  const status = change.conclusion ? 'completed' : (change.status ?? check.status);
  const isOver = status === 'completed';
  const conclusion = isOver ? (change.conclusion ?? check.conclusion) : undefined;
  if (!conclusion && (isOver || change.completed_at))
    unprocessable('A check run that has completed needs a "conclusion"');
  return {
    ...check,
    status,
    conclusion,
    name: change.name ?? check.name,
    title: change.output?.title ?? check.title,
    externalId: change.external_id ?? check.externalId,
    url: change.details_url ?? check.url,
    startedAt: change.started_at ?? check.startedAt ?? now,
    endedAt: isOver ? (change.completed_at ?? check.endedAt ?? now) : undefined,
  };
}

function detailsOf({ output }: Change): CheckDetails {
  return output
    ? { output: { summary: output.summary, text: output.text }, annotations: output.annotations }
    : {};
}

async function find({ context, repository }: RepositoryCall, id: number): Promise<StoredCheck> {
  return (await readCheckRun(context.cell, repository, id)) ?? notFound();
}

/** As on GitHub, all jobs' tokens are one poster, so a later job can end a check that an earlier one began. */
function isSamePoster(one: Pusher, other: Pusher): boolean {
  return one.kind === other.kind && (one.kind === 'job' || one.id === other.id);
}

async function show({ context, repository, links }: RepositoryCall, check: StoredCheck) {
  const [output] = await readOutputs(context.cell, repository, [check]);
  return checkRunObject(links, check, output);
}

async function showWritten(call: RepositoryCall, check: StoredCheck) {
  if (check.status === 'completed') await sendCheckEnded(call.context.cell, call.repository, check.sha);
  return show(call, check);
}

async function list(
  call: RepositoryCall,
  all: StoredCheck[],
  wanted: z.infer<typeof Filter>,
): Promise<Reply> {
  const matching = (wanted.filter === 'all' ? all : latestCheckRuns(all)).filter((check) => {
    const { check_name = check.name, status = check.status, app_id = appOf(check).id } = wanted;
    return check_name === check.name && status === check.status && app_id === appOf(check).id;
  });
  const page = new Page(call.url);
  const outputs = await readOutputs(call.context.cell, call.repository, page.of(matching));
  const check_runs = page.of(matching).map((check, n) => checkRunObject(call.links, check, outputs[n]));
  return page.reply({ total_count: matching.length, check_runs }, matching.length);
}

export const checkRunRoutes = [
  repositoryRoute(
    'POST /check-runs',
    { ...writes('checks'), input: Change.extend({ name: Short.min(1), head_sha: Sha }) },
    async (change, call) => {
      const {
        context: { cell },
        repository,
      } = call;
      const sha = await commitIdOf(await call.open(), change.head_sha, 422);
      const posted = (await listCheckRuns(cell, repository, sha)).filter(({ source }) => source !== 'waggle');
      if (posted.length >= POSTED_TO_A_COMMIT)
        unprocessable(`A commit can be given ${POSTED_TO_A_COMMIT} check runs`);
      const blank = { sha, name: change.name, source: signedIn(call).pusher, status: 'queued' } as const;
      const check = await createCheckRun(
        cell,
        repository,
        changed(blank, change, cell.clock.now()),
        detailsOf(change),
      );
      return created(await showWritten(call, check));
    },
  ),

  repositoryRoute(
    'PATCH /check-runs/:id',
    { ...writes('checks'), input: Change.extend(ById.shape) },
    async (change, call) => {
      const {
        context: { cell },
        repository,
      } = call;
      const check = await find(call, change.id);
      if (check.source === 'waggle')
        throw new RestError(403, "A check run of Waggle's own is changed only by its job");
      if (!isSamePoster(check.source, signedIn(call).pusher))
        throw new RestError(403, `This check run is changed only by ${check.source.login}, who created it`);
      const edit = (stored: StoredCheck) => changed(stored, change, cell.clock.now());
      // A change that is refused must not have stored its output.
      edit(check);
      return json(
        await showWritten(call, await updateCheckRun(cell, repository, check, edit, detailsOf(change))),
      );
    },
  ),

  repositoryRoute('GET /check-runs/:id', { ...reads('checks'), input: ById }, async ({ id }, call) =>
    json(await show(call, await find(call, id))),
  ),

  repositoryRoute(
    'GET /check-runs/:id/annotations',
    { ...reads('checks'), input: ById },
    async ({ id }, call) => {
      const [check, page] = [await find(call, id), new Page(call.url)];
      const annotations = await readAnnotations(call.context.cell, call.repository, check, page.range);
      const shown = annotations.map(
        ({ path, level, line, endLine, columns, message, title = null, details = null }) => ({
          path,
          annotation_level: level,
          message,
          title,
          raw_details: details,
          start_line: line,
          end_line: endLine,
          start_column: columns?.[0] ?? null,
          end_column: columns?.[1] ?? null,
          blob_href: call.links.web('blob', check.sha, path),
        }),
      );
      return page.reply(shown, annotationCount(check));
    },
  ),

  repositoryRoute(
    'GET /commits/:ref+/check-runs',
    { ...reads('checks'), input: Filter.extend({ ref: z.string() }) },
    async (wanted, call) => {
      const sha = await commitIdOf(await call.open(), wanted.ref, 422);
      return list(call, await listCheckRuns(call.context.cell, call.repository, sha), wanted);
    },
  ),

  repositoryRoute(
    'GET /check-suites/:id/check-runs',
    { ...reads('checks'), input: Filter.extend(ById.shape) },
    async (wanted, call) => {
      const checks = await listSuite(call.context.cell, call.repository, wanted.id);
      return checks.length > 0 ? list(call, checks, wanted) : notFound();
    },
  ),

  repositoryRoute(
    `GET ${getWorkflowStates.path}`,
    { ...reads('checks'), input: getWorkflowStates.input },
    async ({ sha, pull }, { context, repository }) =>
      json(await workflowStates(context.cell, repository, sha, pull)),
  ),
];

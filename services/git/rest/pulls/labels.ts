/** A repository's labels, and those on a pull request. */
import { union } from 'es-toolkit';
import * as z from 'zod';
import { changePull } from '../../../../cells/pulls/core/change.ts';
import { labelObject } from '../../../../cells/pulls/core/github-objects.ts';
import {
  editLabels,
  GREY,
  labelIdsOf,
  labelNamed,
  labelsOn,
  listLabels,
  withLabel,
} from '../../../../cells/pulls/core/labels.ts';
import type { Label } from '../../../../cells/pulls/core/pull.ts';
import { LIMITS } from '../../../../protocol/core/limits.ts';
import { Nothing } from '../../../../protocol/core/route.ts';
import { notFound, unprocessable, validationFailed } from '../core/errors.ts';
import { omissible } from '../core/input.ts';
import { Page } from '../core/paging.ts';
import { created, json, NO_CONTENT, type Reply } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute, writes } from '../core/route.ts';
import { OnPull, participantOf, pullOf } from './calls.ts';

/** The lengths are GitHub's. */
const Name = z
  .string()
  .trim()
  .min(1)
  .max(50)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'it cannot hold a control character')
  // Clients resolve these in a path, so a request to remove one would remove all.
  .refine((name) => name !== '.' && name !== '..', 'it cannot be "." or ".."');

const Looks = z.object({
  color: omissible(z.string().regex(/^[0-9a-f]{6}$/i, 'six hexadecimal digits, with no "#"')),
  description: z.string().max(100).nullish(),
});
const Named = z.object({ name: z.string() });

export const LabelNames = z
  .array(z.union([Name, z.object({ name: Name }).transform(({ name }) => name)]))
  .max(LIMITS.pullLabels);

const Labelling = { ...writes('issues'), input: OnPull.extend({ labels: LabelNames }), list: 'labels' };

function named(labels: Label[], name: string): Label {
  return labelNamed(labels, name) ?? notFound();
}

function requireFree(labels: Label[], name: string): void {
  if (labelNamed(labels, name))
    validationFailed({ resource: 'Label', field: 'name', code: 'already_exists' });
}

/** A request about a pull request that does not exist makes no labels. */
export async function idsFor(call: RepositoryCall, number: number, names: string[]): Promise<number[]> {
  await pullOf(call, number);
  return labelIdsOf(call.context.cell, call.repository, names);
}

/** `choose` is given the labels that it has, and returns the ids of those that it is to have. */
async function relabel(
  call: RepositoryCall,
  number: number,
  choose: (has: Label[]) => number[],
): Promise<Reply> {
  const { context, repository, links } = call;
  const pull = await changePull(context.cell, repository, number, async (pull) => {
    const labels = choose(labelsOn(pull, await listLabels(context.cell, repository)));
    if (labels.length > LIMITS.pullLabels)
      unprocessable(`a pull request may have ${LIMITS.pullLabels} labels`);
    return { pull: { ...pull, labels }, by: participantOf(call).author };
  });
  return json(
    labelsOn(pull, await listLabels(context.cell, repository)).map((label) => labelObject(links, label)),
  );
}

const idsOf = (labels: Label[]) => labels.map(({ id }) => id);

export const labelRoutes = [
  repositoryRoute(
    'GET /labels',
    { ...reads('issues'), input: Nothing },
    async (_, { context, repository, links, url }) => {
      const labels = (await listLabels(context.cell, repository)).toSorted((a, b) =>
        a.name.localeCompare(b.name, 'en'),
      );
      return new Page(url).list(labels, (label) => labelObject(links, label));
    },
  ),

  repositoryRoute(
    'POST /labels',
    { ...writes('issues'), input: Looks.extend({ name: Name }) },
    async ({ name, color = GREY, description }, { context: { cell }, repository, links }) => {
      const labels = await editLabels(cell, repository, (stored) => {
        requireFree(stored, name);
        return withLabel(cell, stored, { name, color, description: description || undefined });
      });
      return created(labelObject(links, named(labels, name)));
    },
  ),

  repositoryRoute(
    'GET /labels/:name+',
    { ...reads('issues'), input: Named },
    async ({ name }, { context, repository, links }) =>
      json(labelObject(links, named(await listLabels(context.cell, repository), name))),
  ),

  repositoryRoute(
    'PATCH /labels/:name+',
    { ...writes('issues'), input: Looks.extend({ ...Named.shape, new_name: omissible(Name) }) },
    async ({ name, new_name, ...looks }, { context, repository, links }) => {
      const labels = await editLabels(context.cell, repository, (stored) => {
        const label = named(stored, name);
        const { color = label.color, description = label.description } = looks;
        if (new_name)
          requireFree(
            stored.filter((other) => other !== label),
            new_name,
          );
        const edited = {
          id: label.id,
          name: new_name ?? label.name,
          color,
          description: description || undefined,
        };
        return stored.with(stored.indexOf(label), edited);
      });
      return json(labelObject(links, named(labels, new_name ?? name)));
    },
  ),

  repositoryRoute(
    'DELETE /labels/:name+',
    { ...writes('issues'), input: Named },
    async ({ name }, { context, repository }) => {
      await editLabels(context.cell, repository, (stored) =>
        stored.toSpliced(stored.indexOf(named(stored, name)), 1),
      );
      return NO_CONTENT;
    },
  ),

  repositoryRoute(
    'GET /issues/:number/labels',
    { ...reads('issues'), input: OnPull },
    async ({ number }, call) => {
      const labels = labelsOn(
        await pullOf(call, number),
        await listLabels(call.context.cell, call.repository),
      );
      return new Page(call.url).list(labels, (label) => labelObject(call.links, label));
    },
  ),

  repositoryRoute('POST /issues/:number/labels', Labelling, async ({ number, labels }, call) => {
    const added = await idsFor(call, number, labels);
    return relabel(call, number, (has) => union(idsOf(has), added));
  }),

  repositoryRoute('PUT /issues/:number/labels', Labelling, async ({ number, labels }, call) => {
    const ids = await idsFor(call, number, labels);
    return relabel(call, number, () => ids);
  }),

  repositoryRoute(
    'DELETE /issues/:number/labels',
    { ...writes('issues'), input: OnPull },
    async ({ number }, call) => {
      await relabel(call, number, () => []);
      return NO_CONTENT;
    },
  ),

  repositoryRoute(
    'DELETE /issues/:number/labels/:name+',
    { ...writes('issues'), input: OnPull.extend(Named.shape) },
    ({ number, name }, call) =>
      relabel(call, number, (has) => {
        const label = labelNamed(has, name) ?? notFound('Label does not exist');
        return idsOf(has.filter((other) => other !== label));
      }),
  ),
];

/** A repository's labels, which are one item. */
import * as z from 'zod';
import { ApiError } from '../../../protocol/core/errors.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { nextId, partitionOf, type RepositoryKey } from '../../repositories/hosted/keys.ts';
import { changeGitItem } from '../../tenancy/git-writes.ts';
import { Label, type Pull } from './pull.ts';

const Labels = z.array(Label);

export const LABELS = {
  name: 'labels',
  owner: 'tenant',
  move: { pass: 'git-items', as: 'custom' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: Labels,
  packed: true,
} satisfies Kind<Label[]>;

/** What GitHub gives a label that is made by being used. */
export const GREY = 'ededed';

const keyOf = (repository: RepositoryKey): Key => ({ pk: partitionOf(LABELS, repository), sk: '-' });

export async function listLabels(cell: Cell, repository: RepositoryKey): Promise<Label[]> {
  return (await cell.table.get(LABELS, keyOf(repository))) ?? [];
}

export function labelNamed(labels: Label[], name: string): Label | undefined {
  return labels.find((label) => label.name.toLowerCase() === name.toLowerCase());
}

/** Without those that have been deleted. */
export function labelsOn({ labels: ids }: Pick<Pull, 'labels'>, labels: Label[]): Label[] {
  return labels.filter(({ id }) => ids.includes(id));
}

/** `edit` may be called more than once. */
export function editLabels(
  cell: Cell,
  repository: RepositoryKey,
  edit: (labels: Label[]) => Label[],
): Promise<Label[]> {
  return changeGitItem(cell, LABELS, keyOf(repository), (stored = []) => {
    const edited = edit(stored);
    if (edited.length > LIMITS.repositoryLabels)
      throw new ApiError('too-large', `a repository may have ${LIMITS.repositoryLabels} labels`);
    return edited;
  });
}

export function withLabel(cell: Cell, labels: Label[], label: Omit<Label, 'id'>): Label[] {
  return [...labels, { ...label, id: nextId(cell, labels.at(-1)?.id) }];
}

/** The ids of the labels with these names. As on GitHub, those that are missing are made. */
export async function labelIdsOf(cell: Cell, repository: RepositoryKey, names: string[]): Promise<number[]> {
  const add = (labels: Label[], name: string) =>
    labelNamed(labels, name) ? labels : withLabel(cell, labels, { name, color: GREY });
  const labels = await editLabels(cell, repository, (stored) => names.reduce(add, stored));
  return [...new Set(names.flatMap((name) => labelNamed(labels, name)?.id ?? []))];
}

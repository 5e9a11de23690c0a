import type { Strings } from '../../protocol/core/names.ts';
import { property, sameName } from '../../workflow/core/template.ts';
import { evaluateString, evaluateStringMap, type Scope } from '../../workflow/expressions/evaluate.ts';
import type { Action, UsesStep } from '../../workflow/parse/model.ts';

/** The step's `with`, and the action's defaults for whatever that leaves out. */
export function evaluateInputs(
  step: UsesStep,
  action: Action,
  scope: Scope,
): { given: Strings; inputs: Strings } {
  const given = evaluateStringMap(step.with, scope);
  const defaults = action.inputs
    .filter(({ name }) => property(given, name) === undefined)
    .map((input) => [input.name, evaluateString(input.default, scope) ?? '']);
  return { given, inputs: { ...Object.fromEntries(defaults), ...given } };
}

export function inputWarnings(step: UsesStep, action: Action, given: Strings): string[] {
  if (step.uses.kind === 'docker') return [];
  const implicit = action.kind === 'docker' ? ['args', 'entrypoint'] : [];
  const known = [...action.inputs.map(({ name }) => name), ...implicit];
  const deprecations = Object.keys(given).flatMap((name) => {
    const notice = action.inputs.find((input) => sameName(input.name, name))?.deprecationMessage;
    return notice ? [`The input "${name}" of ${step.uses.text} is deprecated: ${notice}`] : [];
  });
  return [...deprecations, ...unknownInputWarnings(step, known, given)];
}

export function unknownInputWarnings(step: UsesStep, known: string[], given: Strings): string[] {
  return Object.keys(given)
    .filter((name) => !known.some((each) => sameName(each, name)))
    .map(
      (name) => `${step.uses.text} has no input "${name}". Its inputs are: ${known.join(', ') || 'none'}.`,
    );
}

/** How an action's process gets its inputs, and the state that its earlier stages saved. */
export function actionVariables(inputs: Strings, state: Strings): Strings {
  return Object.fromEntries([
    ...Object.entries(inputs).map(([name, value]) => [
      `INPUT_${name.replaceAll(' ', '_').toUpperCase()}`,
      value,
    ]),
    ...Object.entries(state).map(([name, value]) => [`STATE_${name}`, value]),
  ]);
}

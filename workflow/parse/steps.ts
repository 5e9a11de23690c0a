import { LIMITS } from '../core/limits.ts';
import { didYouMean, mapOrRefuse, type Position, refuse } from '../core/problem.ts';
import {
  type Field,
  field,
  fields,
  oneOrMany,
  sourceText,
  type Template,
  textField,
} from '../core/template.ts';
import { parseCondition, type Vocabulary } from '../expressions/expression.ts';
import type { ControlStep, RunStep, Step, UsesStep } from './model.ts';
import { parseUses, type Uses } from './uses.ts';

const CONTROL_KEYS = ['wait', 'wait-all', 'cancel'];
const WAIT_ALL = 'Wait for all background steps';

/** The rule for the keys of jobs and the ids of steps. */
export function checkId(what: string, id: string, at: Position): void {
  if (!/^[a-z_][\w-]*$/i.test(id) || id.length > LIMITS.idCharacters) {
    const rule = `up to ${LIMITS.idCharacters} letters, digits, - and _, starting with a letter or _`;
    refuse(at, `"${id}" is not a valid ${what}: use ${rule}`);
  }
  if (id.startsWith('__')) refuse(at, `"${id}" is not a valid ${what}: a leading __ is reserved`);
}

/** The steps of a job or of a composite action. `vocabulary` is what their conditions may use. */
export function readSteps(items: Template[], vocabulary: Vocabulary): Step[] {
  const reader = new StepReader(vocabulary);
  return mapOrRefuse(items, (item) => reader.read(item)).flat();
}

/** The wait that follows a job's last step. */
export function implicitWait(steps: Step[], at: Position): ControlStep {
  const targets = steps.map(({ contextName }) => contextName);
  return { ...controlStep('wait', targets, WAIT_ALL, at), contextName: '__implicit_wait_all' };
}

function controlStep(
  kind: ControlStep['kind'],
  targets: string[],
  defaultName: string,
  at: Position,
): Omit<ControlStep, 'contextName'> {
  const always = parseCondition({ kind: 'literal', value: 'always()', at }, at);
  return { kind, targets, defaultName, if: always, background: false, at };
}

/** Reads one list's steps in turn, since each may refer to those before it. */
class StepReader {
  readonly #vocabulary: Vocabulary;
  /** As they are spelled, by their lower case. */
  readonly #ids = new Map<string, string>();
  readonly #generated = new Map<string, number>();
  /** The background steps that no `wait` or `cancel` has named so far. */
  readonly #unawaited = new Set<string>();

  constructor(vocabulary: Vocabulary) {
    this.#vocabulary = vocabulary;
  }

  read(item: Template): Step[] {
    const group = field(item, 'parallel');
    if (group) return this.#group(group);
    const control = fields(item).find(({ name }) => CONTROL_KEYS.includes(name));
    if (control) return [this.#control(item, control)];

    const step = this.#work(item);
    if (step.background) this.#unawaited.add(step.contextName);
    return [step];
  }

  #group(group: Template): Step[] {
    const steps = mapOrRefuse(oneOrMany(group), (item): Step => {
      for (const { name, at } of fields(item)) {
        if (name === 'background')
          refuse(at, 'the steps of "parallel" run in the background already. Remove "background"');
        if (name === 'parallel' || CONTROL_KEYS.includes(name))
          refuse(at, `"${name}" cannot be inside "parallel", which takes only steps with "run" or "uses"`);
      }
      return { ...this.#work(item), background: true };
    });
    const targets = steps.map(({ contextName }) => contextName);
    const wait = controlStep('wait', targets, 'Wait for the parallel steps', group.at);
    return [...steps, { ...wait, contextName: this.#generatedName('parallel') }];
  }

  #control(item: Template, { name: key, value }: Field): ControlStep {
    const all = key === 'wait-all';
    if (all && sourceText(value) === 'false') refuse(value.at, '"wait-all" takes no value, or true');
    const named = all ? this.#unawaited : mapOrRefuse(oneOrMany(value), (id) => this.#target(key, id));
    const targets = [...new Set(named)];
    for (const target of targets) this.#unawaited.delete(target);

    const kind = key === 'cancel' ? 'cancel' : 'wait';
    const defaultName = all ? WAIT_ALL : `${kind === 'wait' ? 'Wait for' : 'Cancel'} ${targets.join(', ')}`;
    const id = this.#id(item);
    return {
      ...controlStep(kind, targets, defaultName, item.at),
      id,
      contextName: id ?? this.#generatedName(key),
      name: field(item, 'name'),
      continueOnError: field(item, 'continue-on-error'),
    };
  }

  /** GitHub minds the case here, unlike in expressions. */
  #target(key: string, template: Template): string {
    const id = sourceText(template);
    if (this.#ids.get(id.toLowerCase()) === id) return id;
    const hint = didYouMean(id, [...this.#ids.values()]);
    return refuse(
      template.at,
      `"${key}" names "${id}", but no earlier step has that id${hint && `.${hint}`}`,
    );
  }

  #work(item: Template): RunStep | UsesStep {
    const id = this.#id(item);
    const common = {
      id,
      name: field(item, 'name'),
      if: parseCondition(field(item, 'if'), item.at, this.#vocabulary),
      env: field(item, 'env'),
      continueOnError: field(item, 'continue-on-error'),
      timeoutMinutes: field(item, 'timeout-minutes'),
      background: textField(item, 'background') === 'true',
      at: item.at,
    };
    const run = field(item, 'run');
    if (run) {
      const [shell, workingDirectory] = [field(item, 'shell'), field(item, 'working-directory')];
      const contextName = id ?? this.#generatedName('run');
      return { kind: 'run', ...common, contextName, run, shell, workingDirectory };
    }
    const action = parseUses(textField(item, 'uses') ?? '', field(item, 'uses')?.at ?? item.at);
    const contextName = id ?? this.#generatedName(baseName(action));
    return { kind: 'uses', ...common, contextName, uses: action, with: field(item, 'with') };
  }

  #id(item: Template): string | undefined {
    const template = field(item, 'id');
    if (!template) return undefined;
    const id = sourceText(template);
    checkId('step id', id, template.at);
    if (this.#ids.has(id.toLowerCase())) refuse(template.at, `an earlier step already has the id "${id}"`);
    this.#ids.set(id.toLowerCase(), id);
    return id;
  }

  /** No two are the same, not even a second `a/b` and a first `a/b_2`. */
  #generatedName(base: string): string {
    const stem = `__${base.replace(/[^\w-]/g, '_')}`;
    const count = (this.#generated.get(stem.toLowerCase()) ?? 0) + 1;
    this.#generated.set(stem.toLowerCase(), count);
    if (count === 1) return stem;
    const name = `${stem}_${count}`;
    if (this.#generated.has(name.toLowerCase())) return this.#generatedName(base);
    this.#generated.set(name.toLowerCase(), 1);
    return name;
  }
}

function baseName(uses: Uses): string {
  switch (uses.kind) {
    case 'local':
      return 'self';
    case 'self':
      return 'selfRepository';
    case 'remote':
      return `${uses.owner}/${uses.repo}`;
    case 'docker':
      return uses.image;
  }
}

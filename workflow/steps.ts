import { parseCondition, type Vocabulary } from './expression.ts';
import { LIMITS } from './limits.ts';
import type { Step } from './model.ts';
import { mapOrRefuse, type Position, refuse } from './problem.ts';
import { field, sourceText, type Template, textField } from './template.ts';
import { parseUses, type Uses } from './uses.ts';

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
  const ids = new Set<string>();
  const uses = new Map<string, number>();
  const generatedName = (base: string): string => {
    const count = (uses.get(base.toLowerCase()) ?? 0) + 1;
    uses.set(base.toLowerCase(), count);
    return `__${base.replace(/[^\w-]/g, '_')}${count > 1 ? `_${count}` : ''}`;
  };

  return mapOrRefuse(items, (item): Step => {
    const id = readId(field(item, 'id'), ids);
    const common = {
      id,
      name: field(item, 'name'),
      if: parseCondition(field(item, 'if'), item.at, vocabulary),
      env: field(item, 'env'),
      continueOnError: field(item, 'continue-on-error'),
      timeoutMinutes: field(item, 'timeout-minutes'),
      at: item.at,
    };
    const run = field(item, 'run');
    if (run) {
      const [shell, workingDirectory] = [field(item, 'shell'), field(item, 'working-directory')];
      return {
        kind: 'run',
        ...common,
        contextName: id ?? generatedName('run'),
        run,
        shell,
        workingDirectory,
      };
    }
    const action = parseUses(textField(item, 'uses') ?? '', field(item, 'uses')?.at ?? item.at);
    const contextName = id ?? generatedName(baseName(action));
    return { kind: 'uses', ...common, contextName, uses: action, with: field(item, 'with') };
  });
}

function readId(template: Template | undefined, taken: Set<string>): string | undefined {
  if (!template) return undefined;
  const id = sourceText(template);
  checkId('step id', id, template.at);
  if (taken.has(id.toLowerCase())) refuse(template.at, `an earlier step already has the id "${id}"`);
  taken.add(id.toLowerCase());
  return id;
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

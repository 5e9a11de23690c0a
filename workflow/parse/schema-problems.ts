/** GitHub's schema reader says only that a value was unexpected. This finds what was expected in its place. */
import { DefinitionInfo } from '@actions/workflow-parser/templates/schema/definition-info';
import { DefinitionType } from '@actions/workflow-parser/templates/schema/definition-type';
import { MappingDefinition } from '@actions/workflow-parser/templates/schema/mapping-definition';
import { SequenceDefinition } from '@actions/workflow-parser/templates/schema/sequence-definition';
import { StringDefinition } from '@actions/workflow-parser/templates/schema/string-definition';
import { TemplateContext } from '@actions/workflow-parser/templates/template-context';
import type { TemplateToken } from '@actions/workflow-parser/templates/tokens/index';
import type { TokenRange } from '@actions/workflow-parser/templates/tokens/token-range';
import { isMapping, isSequence, isString } from '@actions/workflow-parser/templates/tokens/type-guards';
import { LIMITS } from '../core/limits.ts';
import { didYouMean } from '../core/problem.ts';
import { explainExpression } from '../expressions/expression.ts';

interface Complaint {
  token: TemplateToken | undefined;
  message: string;
  range: TokenRange | undefined;
}

/** A value of the file, what to call it, and what the schema allows there. */
interface Place {
  token: TemplateToken;
  name: string;
  expected: DefinitionInfo;
}

/** Keeps the token that each error is about, which the library's own list of errors drops. */
export class ReadingContext extends TemplateContext {
  readonly complaints: Complaint[] = [];

  override error(subject: TemplateToken | number | undefined, error: unknown, range?: TokenRange): void {
    if (this.complaints.length >= LIMITS.problems) return;
    const token = typeof subject === 'object' ? subject : undefined;
    const message = error instanceof Error ? error.message : String(error);
    this.complaints.push({ token, message, range: range ?? token?.range });
  }
}

const BACKGROUND_KEYS = ['background', 'wait', 'wait-all', 'cancel', 'parallel'];
const UNEXPECTED = /^(Unexpected value|A (sequence|mapping) was not expected)/;
const INCOMPLETE = /^(?:Required property is missing: (.*)|There's not enough info)/;

/** `root` is what the reader made of the file, and `definition` what it was asked to read. */
export function explainComplaints(
  { complaints, schema }: ReadingContext,
  root: TemplateToken | undefined,
  definition: string,
): Complaint[] {
  const places = root
    ? placesIn({ token: root, name: 'the file', expected: new DefinitionInfo(schema, definition) })
    : [];
  const explained = new Set<Place>();
  return complaints.flatMap((complaint) => {
    const { token, message } = complaint;
    const place = places.find((each) => each.token === token);
    // A mapping is found incomplete after its keys were read. One whose bad key explains that has had its message.
    if (place && explained.has(place) && INCOMPLETE.test(message)) return [];
    if (place) return { ...complaint, message: explainValue(message, place) };

    // The reader leaves an unknown key out of its mapping.
    const owner = places.findLast((each) => isMapping(each.token) && encloses(each.token, token));
    if (!owner || !token || !UNEXPECTED.test(message)) return complaint;
    const { text, suffices } = explainKey(token.toString(), owner);
    if (suffices) explained.add(owner);
    return { ...complaint, message: text };
  });
}

/** Each comes before those inside it. */
function placesIn(root: Place): Place[] {
  const places = [root];
  for (const { token, name, expected } of places) {
    if (isMapping(token)) {
      for (const { key, value } of token) {
        // The reader notes on each key what its value may be.
        const allowed = key.definitionInfo;
        if (allowed) places.push({ token: value, name: `"${key}"`, expected: allowed });
      }
    } else if (isSequence(token)) {
      const [list] = expected.getDefinitionsOfType(DefinitionType.Sequence);
      if (!(list instanceof SequenceDefinition)) continue;
      const allowed = new DefinitionInfo(expected, list.itemType);
      for (const item of token) places.push({ token: item, name: `an item of ${name}`, expected: allowed });
    }
  }
  return places;
}

function encloses({ range }: TemplateToken, inner: TemplateToken | undefined): boolean {
  const at = inner?.range?.start;
  if (!range || !at) return false;
  const since = ({ line, column }: TokenRange['start']) => at.line - line || at.column - column;
  return since(range.start) >= 0 && since(range.end) < 0;
}

/** The kinds of mapping that may stand there, such as a step that runs and one that uses. */
function formsOf(expected: DefinitionInfo): MappingDefinition['properties'][] {
  return expected
    .getDefinitionsOfType(DefinitionType.Mapping)
    .flatMap((form) => (form instanceof MappingDefinition ? [form.properties] : []));
}

function explainKey(key: string, { token, name, expected }: Place): { text: string; suffices: boolean } {
  const present = isMapping(token) ? Array.from(token, (entry) => entry.key.toString()) : [];
  const forms = formsOf(expected).map((form) => Object.keys(form));
  const withKey = forms.filter((form) => form.includes(key));
  const isStep = ['run', 'uses'].every((each) => forms.flat().includes(each));
  if (isStep && withKey.length === 0 && BACKGROUND_KEYS.includes(key))
    return { text: `a composite action's steps cannot have "${key}". Only a job's can`, suffices: true };
  const rival = withKey.length > 0 && present.find((other) => !withKey.some((form) => form.includes(other)));
  if (rival) return { text: `${name} cannot have both "${rival}" and "${key}"`, suffices: true };

  const known = [...new Set(forms.filter((form) => present.every((other) => form.includes(other))).flat())];
  const hint = didYouMean(
    key,
    known.filter((other) => !present.includes(other)),
  );
  const advice = hint || ` Check its indentation. The keys there are ${known.join(', ')}`;
  return { text: `"${key}" is not a key of ${name}.${advice}`, suffices: hint !== '' };
}

function explainValue(message: string, place: Place): string {
  const { name, expected } = place;
  if (UNEXPECTED.test(message)) return explainKind(place);
  const incomplete = INCOMPLETE.exec(message);
  if (!incomplete) return explainExpression(message, expected.allowedContext);
  if (incomplete[1]) return `${name} has no "${incomplete[1]}"`;
  const required = formsOf(expected).flatMap((form) =>
    Object.keys(form).filter((key) => form[key]?.required),
  );
  return required.length > 0 ? `${name} needs ${anyOf(required.map((key) => `"${key}"`))}` : message;
}

function explainKind({ token, name, expected }: Place): string {
  const takes = (type: DefinitionType) => expected.getDefinitionsOfType(type).length > 0;
  const texts = expected
    .getDefinitionsOfType(DefinitionType.String)
    .flatMap((text) => (text instanceof StringDefinition ? [text.constant] : []));
  const words = texts.filter(Boolean);
  const kinds = [
    ...words.map((word) => `"${word}"`),
    ...(words.length < texts.length ? ['text'] : []),
    ...(takes(DefinitionType.Number) ? ['a number'] : []),
    ...(takes(DefinitionType.Boolean) ? ['true', 'false'] : []),
    ...(takes(DefinitionType.Sequence) ? ['a list'] : []),
    ...(takes(DefinitionType.Mapping) ? ['a mapping'] : []),
  ];
  const wanted = `${name} must be ${anyOf(kinds) || 'empty'}`;

  if (isSequence(token))
    return `${wanted}, not a list${takes(DefinitionType.Mapping) ? '. Write "KEY: VALUE", without a "-"' : ''}`;
  if (isMapping(token))
    return `${wanted}, not a mapping${takes(DefinitionType.Sequence) ? '. Start each item with "- "' : ''}`;
  const given = token.toString();
  if (given === '')
    return `${wanted}, and is empty${takes(DefinitionType.Mapping) ? '. Indent what belongs to it' : ''}`;
  const hint = didYouMean(given, words);
  return `${wanted}, not ${isString(token) ? `the text "${given}"` : given}${hint && `.${hint}`}`;
}

function anyOf(choices: string[]): string {
  return choices.length > 1 ? `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}` : choices.join('');
}

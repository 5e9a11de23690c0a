// Feeds YAML to GitHub's schema reader. The package's own YAML reader expands aliases without bound,
// and takes a multi-line string that has an expression from the raw source, indentation and all.
import type { ObjectReader } from '@actions/workflow-parser/templates/object-reader';
import {
  BooleanToken,
  LiteralToken,
  MappingToken,
  NullToken,
  NumberToken,
  SequenceToken,
  StringToken,
} from '@actions/workflow-parser/templates/tokens/index';
import type { TokenRange } from '@actions/workflow-parser/templates/tokens/token-range';
import * as yaml from 'yaml';
import { LIMITS } from '../core/limits.ts';
import { type Position, refuse } from '../core/problem.ts';
import { type Scale, WEIGHTS } from '../core/weight.ts';
import { numberText } from '../expressions/number-text.ts';

/** An expression ends at the first `}}` outside a string. This always matches, and so never backtracks. */
const EXPRESSION = /\$\{\{(?:'[^']*'?|[^'])*?(?:\}\}|$)/g;
/** The keys whose value is an expression even without `${{`. */
const CONDITION = /^(?:pre-|post-)?if$/i;

type Event = LiteralToken | SequenceToken | MappingToken | 'sequence-end' | 'mapping-end';

/** What usually lies behind the YAML library's errors. */
const ADVICE: Partial<Record<yaml.ErrorCode, string>> = {
  BLOCK_AS_IMPLICIT_KEY: '. Put a value that has ": " in quotes, or check the indentation',
  BAD_ALIAS: '. Quote a value that starts with *',
};

/** Where the schema wants text, its reader converts a number with `toString`. */
class YamlNumber extends NumberToken {
  override toString(): string {
    return numberText(this.value);
  }
}

export class YamlReader implements ObjectReader {
  readonly #file: string;
  readonly #source: string;
  readonly #scale: Scale;
  readonly #lines = new yaml.LineCounter();
  readonly #targets = new Map<yaml.Alias, yaml.Node | undefined>();
  /** The indentation of each line in a `|` block. */
  readonly #indents = new Map<number, number>();
  readonly #events: Event[] = [];
  #next = 0;
  #nodes = 0;
  #characters = 0;
  #expressions = 0;
  #expressionText = 0;

  constructor(file: string, source: string, scale: Scale) {
    this.#file = file;
    this.#scale = scale;
    if (source.length > LIMITS.fileCharacters) {
      refuse(this.position(), `the file is larger than the limit of ${LIMITS.fileCharacters / 1024} KiB`);
    }
    this.#source = source.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
    this.#weigh();

    const document = this.#compose();
    const anchors = new Map<string, yaml.Node>();
    yaml.visit(document, {
      Node: (_, node) => {
        if (yaml.isAlias(node)) this.#targets.set(node, anchors.get(node.source));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
    this.#emit(document.contents, 0, []);
  }

  /** Within a `|` block the schema reader counts columns from the text, not from the margin. */
  position(range?: TokenRange): Position {
    const { line, column } = range?.start ?? { line: 1, column: 1 };
    return { file: this.#file, line, column: column + (this.#indents.get(line) ?? 0) };
  }

  allowLiteral(): LiteralToken | undefined {
    return this.#take((event) => event instanceof LiteralToken);
  }

  allowSequenceStart(): SequenceToken | undefined {
    return this.#take((event) => event instanceof SequenceToken);
  }

  allowMappingStart(): MappingToken | undefined {
    return this.#take((event) => event instanceof MappingToken);
  }

  allowSequenceEnd(): boolean {
    return this.#take((event) => event === 'sequence-end') !== undefined;
  }

  allowMappingEnd(): boolean {
    return this.#take((event) => event === 'mapping-end') !== undefined;
  }

  // The constructor has made sure that the events are those of exactly one value.
  validateStart(): void {}
  validateEnd(): void {}

  #take<T extends Event>(wanted: (event: Event) => event is T): T | undefined {
    const event = this.#events[this.#next];
    if (event === undefined || !wanted(event)) return undefined;
    this.#next++;
    return event;
  }

  #compose(): yaml.Document.Parsed {
    // Duplicate keys are left to the schema reader, which ignores case and takes linear time.
    const composer = new yaml.Composer({ schema: 'core', uniqueKeys: false, resolveKnownTags: false });
    const [document, second] = composer.compose(this.#tokens());
    const error = document?.errors[0];
    if (error) refuse(this.#at(error.pos[0]), `not valid YAML: ${error.message}${ADVICE[error.code] ?? ''}`);
    if (second) refuse(this.#at(second.range[0]), 'the file holds more than one YAML document');
    const tag = document?.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (tag) refuse(this.#at(tag.pos[0]), `${tag.message}. Put a value that starts with ! in quotes`);
    const root = document?.contents;
    if (!document || !root || (yaml.isScalar(root) && root.value === null)) {
      refuse(this.position(), 'the file is empty');
    }
    return document;
  }

  /** Drives the parser token by token, to stop before a hostile file has cost much. */
  *#tokens(): Generator<yaml.CST.Token> {
    const parser = new yaml.Parser(this.#lines.addNewLine);
    this.#lines.addNewLine(0);
    let count = 0;
    for (const lexeme of new yaml.Lexer().lex(this.#source)) {
      for (const token of parser.next(lexeme)) {
        if (token.type === 'error') refuse(this.#at(token.offset), `not valid YAML: ${token.message}`);
        yield token;
      }
      // Beside the open collections, the stack holds the document and the current scalar.
      if (parser.stack.length > LIMITS.depth + 2) this.#tooDeep(parser.offset);
      if (++count > LIMITS.yamlTokens) {
        refuse(
          this.#at(parser.offset),
          `the file has more than the limit of ${LIMITS.yamlTokens} YAML tokens`,
        );
      }
    }
    yield* parser.end();
  }

  /** `nearby` stands in for the offset of a value that was left out, as in `{ key }`. */
  #emit(node: unknown, nearby: number, parents: unknown[]): void {
    const [start, end] = (yaml.isNode(node) && node.range) || [nearby, nearby];
    if (yaml.isAlias(node)) {
      const target = this.#targets.get(node);
      if (!target) {
        refuse(
          this.#at(start),
          `no anchor &${node.source} comes before this alias. Quote a value that starts with *`,
        );
      }
      if (parents.includes(target)) refuse(this.#at(start), `the alias *${node.source} contains itself`);
      this.#emit(target, start, parents);
      return;
    }

    if (yaml.isScalar(node)) this.#characters += end - start;
    if (++this.#nodes > LIMITS.nodes || this.#characters > LIMITS.expandedCharacters) {
      const limit = `${LIMITS.nodes} values or ${LIMITS.expandedCharacters} characters`;
      refuse(this.#at(start), `with its aliases expanded, the file passes the limit of ${limit}`);
    }

    this.#weigh();

    const range = { start: this.#at(start), end: this.#at(end) };
    if (!yaml.isCollection(node)) {
      this.#events.push(this.#literal(yaml.isScalar(node) ? node : undefined, range));
      return;
    }
    if (parents.length >= LIMITS.depth) this.#tooDeep(start);
    const inside = [...parents, node];
    if (yaml.isSeq(node)) {
      this.#events.push(new SequenceToken(undefined, range, undefined));
      for (const item of node.items) this.#emit(item, start, inside);
      this.#events.push('sequence-end');
      return;
    }
    this.#events.push(new MappingToken(undefined, range, undefined));
    for (const { key, value } of node.items) {
      this.#checkKey(key, start);
      this.#emit(key, start, inside);
      const name = this.#events.at(-1);
      this.#emit(value, start, inside);
      if (name instanceof StringToken && CONDITION.test(name.value))
        this.#countCondition(this.#events.at(-1));
    }
    this.#events.push('mapping-end');
  }

  #checkKey(key: unknown, nearby: number): void {
    const at = (): Position => this.#at((yaml.isNode(key) && key.range?.[0]) || nearby);
    if (yaml.isCollection(yaml.isAlias(key) ? this.#targets.get(key) : key)) {
      refuse(at(), 'a key must be plain text. If this is an expression, it starts with ${{');
    }
    if (yaml.isScalar(key) && key.type === 'PLAIN' && key.source === '<<') {
      refuse(at(), 'GitHub Actions has no YAML merge keys (<<). Use the alias as the whole value');
    }
  }

  #literal(node: yaml.Scalar | undefined, range: TokenRange): LiteralToken {
    const value = node?.value;
    if (typeof value === 'number') return new YamlNumber(undefined, range, value, undefined);
    if (typeof value === 'boolean') return new BooleanToken(undefined, range, value, undefined);
    if (typeof value !== 'string') return new NullToken(undefined, range, undefined);
    if (!value.includes('${{')) return new StringToken(undefined, range, value, undefined);

    this.#countExpressions(value, this.position(range));
    const written = this.#source.slice(node?.range?.[0], node?.range?.[1]);
    if (node?.type === 'BLOCK_LITERAL') {
      const indent = /\n( *)\S/.exec(written)?.[1]?.length ?? 0;
      for (let line = range.start.line + 1; line < range.end.line; line++) this.#indents.set(line, indent);
    }
    // On one line, the source only serves to count the opening quote into the column.
    const source = range.start.line === range.end.line ? written : undefined;
    return new StringToken(undefined, range, value, undefined, source);
  }

  #countExpressions(value: string, at: Position): void {
    if (value.length > LIMITS.expressionCharacters) {
      const limit = `${LIMITS.expressionCharacters} characters`;
      refuse(at, `a value with an expression in it is longer than the limit of ${limit}`);
    }
    const count = value.split('${{').length - 1;
    this.#expressions += count;
    if (count > LIMITS.expressionsInValue) {
      refuse(at, `a value has more than the limit of ${LIMITS.expressionsInValue} expressions`);
    }
    if (this.#expressions > LIMITS.expressions) {
      refuse(at, `the file has more than the limit of ${LIMITS.expressions} expressions`);
    }
    for (const [expression] of value.matchAll(EXPRESSION)) this.#countExpressionText(expression, at);
  }

  #countCondition(value: Event | undefined): void {
    if (value instanceof StringToken)
      this.#countExpressionText(value.value.replace(EXPRESSION, ''), this.position(value.range));
  }

  #countExpressionText({ length }: string, at: Position): void {
    this.#expressionText += length;
    if (this.#expressionText > LIMITS.expressionText) {
      refuse(at, `the file's expressions pass the limit of ${LIMITS.expressionText} characters in all`);
    }
    this.#weigh();
  }

  #weigh(): void {
    this.#scale.weight =
      Math.max(this.#source.length, this.#characters) +
      this.#nodes * WEIGHTS.value +
      this.#expressionText * WEIGHTS.expressionCharacter;
  }

  #tooDeep(offset: number): never {
    refuse(this.#at(offset), `values nest deeper than the limit of ${LIMITS.depth} levels`);
  }

  #at(offset: number): Position {
    const { line, col } = this.#lines.linePos(offset);
    return { file: this.#file, line, column: col };
  }
}

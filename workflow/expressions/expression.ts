import { type Expr, Lexer, Parser, wellKnownFunctions } from '@actions/expressions';
import {
  Binary,
  ContextAccess,
  FunctionCall,
  Grouping,
  IndexAccess,
  Literal,
  Logical,
  Unary,
} from '@actions/expressions/ast';
import { type Token, TokenType } from '@actions/expressions/lexer';
import { splitAllowedContext } from '@actions/workflow-parser/templates/allowed-context';
import { LIMITS } from '../core/limits.ts';
import { didYouMean, type Position, refuse } from '../core/problem.ts';
import {
  type Condition,
  type Expression,
  expressionsIn,
  sameName,
  sourceText,
  type Template,
} from '../core/template.ts';

/** The contexts and functions that an expression may use, written as in GitHub's schema: `hashFiles(1,255)`. */
export type Vocabulary = string[];

const EVERYTHING: Vocabulary = [
  ...'github inputs vars needs strategy matrix secrets steps job jobs runner env'.split(' '),
  ...'always(0,0) cancelled(0,0) success(0,MAX) failure(0,MAX) hashFiles(1,255)'.split(' '),
];

const STATUS_FUNCTIONS = new Set(['always', 'cancelled', 'success', 'failure']);

/** What other languages write, and what an expression has in its place. */
const OPERATORS = new Map(Object.entries({ and: '&&', or: '||', '&': '&&', '|': '||', '=': '==' }));

export function parseExpression(text: string, at: Position, vocabulary = EVERYTHING): Expr {
  if (text.length > LIMITS.expressionCharacters) {
    refuse(at, `the expression is longer than the limit of ${LIMITS.expressionCharacters} characters`);
  }
  const { namedContexts, functions } = splitAllowedContext(vocabulary);
  try {
    return new Parser(tokensOf(text), namedContexts, functions).parse();
  } catch (error) {
    return refuse(at, explainExpression(error instanceof Error ? error.message : String(error), vocabulary));
  }
}

/** Adds to a message of GitHub's expression parser what the author can do about it. Any other stays as it is. */
export function explainExpression(message: string, vocabulary: Vocabulary): string {
  const [, kind, name] = /^Unrecognized (named-value|function): '(.*)'$/.exec(message) ?? [];
  if (name) return explainName(name, kind === 'function' ? 'function' : 'context', vocabulary);
  const symbol = /^Unexpected symbol: '(.+?)'(?:\.|$)/.exec(message)?.[1] ?? '';
  if (symbol.startsWith('"')) return `unexpected ${symbol}: text in an expression takes single quotes`;
  const meant = OPERATORS.get(symbol.toLowerCase());
  return meant ? `"${symbol}" is not an operator. Did you mean "${meant}"?` : message;
}

function explainName(name: string, kind: 'context' | 'function', vocabulary: Vocabulary): string {
  const [here, anywhere] = [namesIn(vocabulary), namesIn(EVERYTHING)];
  const among = (names: string[]) => names.some((known) => sameName(known, name));
  const choices = here[kind].length > 0 ? ` Here there are ${here[kind].join(', ')}` : '';
  if (among(anywhere[kind])) return `the ${kind} "${name}" cannot be used here.${choices}`;
  if (kind === 'context' && among(anywhere.function)) return `"${name}" is a function. Write ${name}()`;
  return `there is no ${kind} "${name}".${didYouMean(name, anywhere[kind]) || choices}`;
}

function namesIn(vocabulary: Vocabulary): Record<'context' | 'function', string[]> {
  const { namedContexts, functions } = splitAllowedContext(vocabulary);
  return {
    context: namedContexts,
    function: [...Object.values(wellKnownFunctions), ...functions].map(({ name }) => name),
  };
}

/** The library's lexer undoes only the first `''` of a string, which would garble any script with quotes. */
function tokensOf(text: string): Token[] {
  return new Lexer(text)
    .lex()
    .tokens.map((token) =>
      token.type === TokenType.STRING
        ? { ...token, value: token.lexeme.slice(1, -1).replaceAll("''", "'") }
        : token,
    );
}

/** A condition is an expression with or without `${{ }}`. One that is missing or blank is `success()`. */
export function parseCondition(
  template: Template | undefined,
  owner: Position,
  vocabulary?: Vocabulary,
): Condition {
  const at = template?.at ?? owner;
  const source = (template && sourceText(template).trim()) || 'success()';
  const tree = template?.kind === 'expression' ? template.tree : parseExpression(source, at, vocabulary);
  const impliesSuccess = !nodesOf(tree).some(
    (node) => node instanceof FunctionCall && STATUS_FUNCTIONS.has(node.functionName.lexeme.toLowerCase()),
  );
  return { source, tree, impliesSuccess, at };
}

/** An expression for one property of what `expression` gives. */
export function propertyOf(expression: Expression, name: string): Expression {
  return {
    ...expression,
    tree: new IndexAccess(expression.tree, parseExpression(`'${name}'`, expression.at)),
  };
}

/** The properties that the templates read from a context by name, or `all` if they may read any. */
export function propertiesRead(context: string, templates: (Template | undefined)[]): string[] | 'all' {
  const isContext = (node: Expr): boolean =>
    node instanceof ContextAccess && node.name.lexeme.toLowerCase() === context;
  const nodes = templates.flatMap(expressionsIn).flatMap(({ tree }) => nodesOf(tree));
  const names = nodes.flatMap((node) =>
    node instanceof IndexAccess && isContext(node.expr) && node.index instanceof Literal
      ? [node.index.literal.coerceString()]
      : [],
  );
  return names.length < nodes.filter(isContext).length ? 'all' : names;
}

/** All nodes of a tree, each before its children. */
export function nodesOf(tree: Expr): Expr[] {
  const nodes = [tree];
  for (const node of nodes) nodes.push(...childrenOf(node));
  return nodes;
}

function childrenOf(node: Expr): Expr[] {
  if (node instanceof FunctionCall || node instanceof Logical) return node.args;
  if (node instanceof Binary) return [node.left, node.right];
  if (node instanceof IndexAccess) return [node.expr, node.index];
  if (node instanceof Unary) return [node.expr];
  return node instanceof Grouping ? [node.group] : [];
}

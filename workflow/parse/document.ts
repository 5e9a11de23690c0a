import type { TemplateSchema } from '@actions/workflow-parser/templates/schema/template-schema';
import { TemplateValidationErrors } from '@actions/workflow-parser/templates/template-context';
import { readTemplate } from '@actions/workflow-parser/templates/template-reader';
import { InsertExpressionToken, type TemplateToken } from '@actions/workflow-parser/templates/tokens/index';
import {
  isBasicExpression,
  isBoolean,
  isMapping,
  isNumber,
  isSequence,
  isString,
} from '@actions/workflow-parser/templates/tokens/type-guards';
import { NoOperationTraceWriter } from '@actions/workflow-parser/templates/trace-writer';
import { WorkflowError } from '../core/problem.ts';
import type { Entry, Expression, Literal, Template } from '../core/template.ts';
import type { Scale } from '../core/weight.ts';
import { parseExpression } from '../expressions/expression.ts';
import { explainComplaints, ReadingContext } from './schema-problems.ts';
import { YamlReader } from './yaml-reader.ts';

/** Reads a file and checks it against one of GitHub's schemas: its keys, and the contexts of its expressions. */
export function readDocument(
  file: string,
  source: string,
  schema: TemplateSchema,
  root: string,
  scale: Scale = { weight: 0 },
): Template {
  const reader = new YamlReader(file, source, scale);
  const context = new ReadingContext(new TemplateValidationErrors(), schema, new NoOperationTraceWriter());
  context.state.featureFlags = { isEnabled: (flag: string) => flag === 'allowBackgroundSteps' };

  const token = readTemplate(context, root, reader, undefined);
  if (!token || context.complaints.length > 0) {
    const complaints = explainComplaints(context, token, root);
    throw new WorkflowError(complaints.map(({ range, message }) => ({ ...reader.position(range), message })));
  }
  return toTemplate(token, reader);
}

function toTemplate(token: TemplateToken, reader: YamlReader): Template {
  const at = reader.position(token.range);
  if (isSequence(token)) {
    return { kind: 'sequence', items: Array.from(token, (item) => toTemplate(item, reader)), at };
  }
  if (!isMapping(token)) return toScalar(token, reader);
  const entries = Array.from(
    token,
    ({ key, value }): Entry => ({
      key:
        key instanceof InsertExpressionToken
          ? { kind: 'insert', at: reader.position(key.range) }
          : toScalar(key, reader),
      value: toTemplate(value, reader),
    }),
  );
  return { kind: 'mapping', entries, at };
}

function toScalar(token: TemplateToken, reader: YamlReader): Literal | Expression {
  const at = reader.position(token.range);
  if (isBasicExpression(token)) {
    const source = (token.originalExpressions && token.source) ?? token.toString();
    return { kind: 'expression', source, tree: parseExpression(token.expression, at), at };
  }
  const value = isString(token) || isNumber(token) || isBoolean(token) ? token.value : null;
  return { kind: 'literal', value, at };
}

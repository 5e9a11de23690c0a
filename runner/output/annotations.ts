import { dirname, isAbsolute, relative, resolve } from 'node:path';
import type { Annotation } from '../../protocol/ci/runner.ts';
import type { Command } from './command-syntax.ts';
import type { Problem } from './matchers.ts';

/** Where a step's paths lead. Inside a container they are not the runner's. */
export interface Places {
  workspace: string;
  toHost(path: string): string;
}

/** Keeps as much of the command's position as makes sense: columns belong to a single line. */
export function fromCommand(level: Annotation['level'], command: Command, places: Places): Annotation {
  const { properties, data } = command;
  const endLine = position(properties.get('endline'));
  const endColumn = position(properties.get('endcolumn'));
  const line = position(properties.get('line')) ?? endLine;
  const column = position(properties.get('col')) ?? endColumn;
  const hasLines = line !== undefined && (endLine ?? line) >= line;
  const hasColumns =
    hasLines && (endLine ?? line) === line && column !== undefined && (endColumn ?? column) >= column;
  const file = properties.get('file');
  return {
    level,
    message: data,
    title: properties.get('title'),
    file: file && (inWorkspace(file, places) ?? file),
    ...(hasLines && { line, endLine }),
    ...(hasColumns && { column, endColumn }),
  };
}

export function fromProblem(problem: Problem, places: Places): Annotation | undefined {
  const { message, file, fromPath } = problem;
  const level = problem.severity?.toLowerCase() || 'error';
  if (!message?.trim() || (level !== 'error' && level !== 'warning' && level !== 'notice')) return undefined;
  const path = file && fromPath && !isAbsolute(file) ? `${dirname(fromPath)}/${file}` : file;
  return {
    level,
    message,
    title: problem.code,
    file: path && inWorkspace(path, places),
    line: position(problem.line),
    column: position(problem.column),
  };
}

function position(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,9}$/.test(text.trim()) ? Number(text) : undefined;
}

function inWorkspace(file: string, { workspace, toHost }: Places): string | undefined {
  const path = relative(workspace, resolve(workspace, toHost(file)));
  return path === '..' || path.startsWith('../') ? undefined : path;
}

import { expect, test } from 'vitest';
import { parseSummary } from '../../web/summary/parse.ts';

const nodesIn = (node) => [node, ...(node.children ?? []).flatMap(nodesIn)];
const pullsIn = (text, isComment = true) =>
  nodesIn(parseSummary(text, isComment)).flatMap(({ properties }) => properties?.dataPull ?? []);
const breaksIn = (text, isComment = true) =>
  nodesIn(parseSummary(text, isComment)).filter(({ tagName }) => tagName === 'br').length;

test('in a comment, #12 names a pull request', () => {
  expect(pullsIn('#1 follows #12, and (**#3**).\n\n- #4')).toEqual(['1', '12', '3', '4']);
  expect(pullsIn('`#1` [see #2](https://a.test) https://a.test/#3 acme/app#4 #5a &#54; #0')).toEqual([]);
  expect(pullsIn('<a data-pull="../../secrets">here</a>')).toEqual([]);
  expect(pullsIn('#1', false)).toEqual([]);
});

test('a comment keeps its line breaks, and a document does not', () => {
  const text = 'one\r\ntwo  \nthree\n\n```\na\nb\n```';
  expect([breaksIn(text), breaksIn(text, false)]).toEqual([2, 1]);
});

/** Markdown, and the HTML in it, as a tree, cut down to what is harmless. Pure. */
import type { Nodes, Root } from 'hast';
import type * as markdown from 'mdast';
import { findAndReplace } from 'mdast-util-find-and-replace';
import rehypeRaw from 'rehype-raw';
import rehypeSanitize, { defaultSchema, type Options } from 'rehype-sanitize';
import rehypeSlug from 'rehype-slug';
import remarkGfm from 'remark-gfm';
import remarkParse from 'remark-parse';
import remarkRehype from 'remark-rehype';
import { unified } from 'unified';

/** A few kilobytes can spell a table of millions of cells. */
const MOST_NODES = 100_000;
const MOST_DEPTH = 100;

/** GitHub's list, without what loads a file or takes the focus. */
const SCHEMA: Options = {
  ...defaultSchema,
  tagNames: defaultSchema.tagNames?.filter((name) => name !== 'picture' && name !== 'source'),
  attributes: {
    ...defaultSchema.attributes,
    a: [...(defaultSchema.attributes?.a ?? []), 'name', ['dataPull', /^\d+$/]],
    img: ['src', 'width', 'height'],
    '*': ['align', 'alt', 'checked', 'colSpan', 'id', 'open', 'rowSpan', 'start', 'title'],
  },
  strip: ['script', 'style'],
};

/** Neither part of a word, nor another repository's `OWNER/NAME#12`. */
const REFERENCE = /(?<![\w/#])#([1-9]\d{0,8})(?![\w-])/g;

/** As in GitHub's comments, `#12` names a pull request and the end of a line is a break. */
function readAsComment(tree: markdown.Root): void {
  const reference = (value: string, number: string): markdown.Link => ({
    type: 'link',
    url: '',
    data: { hProperties: { dataPull: number } },
    children: [{ type: 'text', value }],
  });
  findAndReplace(tree, [REFERENCE, reference], { ignore: ['link', 'linkReference'] });
  findAndReplace(tree, [/\r?\n|\r/g, () => ({ type: 'break' })]);
}

const processor = unified()
  .use(remarkParse)
  .use(remarkGfm)
  .use(remarkRehype, { allowDangerousHtml: true })
  .use(rehypeRaw)
  .use(rehypeSlug)
  .use(rehypeSanitize, SCHEMA);

function sizeOf(node: Nodes, depth: number): number {
  if (depth > MOST_DEPTH) return Infinity;
  return 'children' in node ? node.children.reduce((sum, child) => sum + sizeOf(child, depth + 1), 1) : 1;
}

/** Null if it is too much to draw. */
export function parseSummary(text: string, isComment = false): Root | null {
  const written = processor.parse(text);
  if (isComment) readAsComment(written);
  const tree = processor.runSync(written);
  return sizeOf(tree, 0) <= MOST_NODES ? tree : null;
}

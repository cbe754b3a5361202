import MarkdownIt, { type Token } from 'markdown-it';

// The parser does not say where inline code or HTML lies in the source. So each line of interest is marked with its
// number, between two characters of private use, and counts if the mark comes out as ordinary text.
const MARK = /\ue000(\d+)\ue000/g;

const QUOTE_FENCE = /^ {0,3}(>{3,})[ \t]*(?:\[!\w+\].*)?$/;
const COMMENT_OR_TAG = /<!--|-->|<(\/?)([a-z][a-z\d]*)(?=[\s/>]|$)/gi;
const QUOTE_OR_CODE = /^(blockquote|q|pre|code|tt|samp|kbd|script|style|textarea)$/;
const OTHER_CONTAINER = /^(ul|ol|table|h[1-6]|details)$/;

// With character references decoded, a text could spell a mark.
const parser = new MarkdownIt({ html: true }).disable('entity');

export interface LineSearch {
  /** Matches a line from its start to the end of a word. */
  readonly start: RegExp;
  /** Whether lists and folded sections count too, and a line that `---` has made a heading. */
  readonly lenient: boolean;
}

/** The source of the matching lines that are in a top-level paragraph, outside quotes, code and HTML comments. */
export function paragraphLines(markdown: string, { start, lenient }: LineSearch): string[] {
  const lines = markdown.split(/\r\n?|\n/);
  if (!lines.some((line) => start.test(line))) return [];
  const marked = lines.map((line, at) =>
    line.replaceAll('\ue000', '\ufffd').replace(start, `$&\ue000${at}\ue000`),
  );
  const tokens = parser.parse(marked.join('\n'), {});
  const fenced = inQuoteFences(lines, tokens);
  const plain = new Set(plainTexts(tokens, lenient).flatMap((text) => marksIn(text)));
  return lines.filter((line, at) => plain.has(at) && !fenced.has(at) && start.test(line));
}

function marksIn(text: string): number[] {
  return [...text.matchAll(MARK)].map(([, at]) => Number(at));
}

function plainTexts(tokens: readonly Token[], lenient: boolean): string[] {
  const html = followHtml((tag) => QUOTE_OR_CODE.test(tag) || (!lenient && OTHER_CONTAINER.test(tag)));
  const allows = ({ tag, markup }: Token): boolean =>
    tag === 'p' || (lenient && (['ul', 'ol', 'li'].includes(tag) || (tag === 'h2' && markup === '-')));
  const parents: Token[] = [];
  const texts: string[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) parents.push(token);
    if (token.nesting === -1) parents.pop();
    if (token.type === 'html_block') html.read(token.content);
    const allowed = parents.every(allows);
    for (const { type, content } of token.children ?? []) {
      if (type === 'html_inline') html.read(content);
      if (type === 'text' && allowed && !html.isInside()) texts.push(content);
    }
  }
  return texts;
}

/** An element or a comment can stay open over a blank line, after which the parser sees paragraphs again. */
function followHtml(counts: (tag: string) => boolean): { read(html: string): void; isInside(): boolean } {
  const depths = new Map<string, number>();
  let inComment = false;
  return {
    read(html) {
      for (const [found, closing, name] of html.matchAll(COMMENT_OR_TAG)) {
        const tag = name?.toLowerCase();
        if (tag === undefined) inComment = found === '<!--';
        else if (!inComment && counts(tag))
          depths.set(tag, Math.max(0, (depths.get(tag) ?? 0) + (closing ? -1 : 1)));
      }
    },
    isInside: () => inComment || [...depths.values()].some((depth) => depth > 0),
  };
}

/** GitLab quotes all that lies between two lines of `>>>`. */
function inQuoteFences(lines: readonly string[], tokens: readonly Token[]): Set<number> {
  const inCode = new Set<number>();
  for (const { type, map } of tokens) {
    if (type === 'fence' && map) for (let at = map[0]; at < map[1]; at++) inCode.add(at);
  }
  const quoted = new Set<number>();
  let opened = 0;
  for (const [at, line] of lines.entries()) {
    const length = inCode.has(at) ? 0 : (QUOTE_FENCE.exec(line)?.[1]?.length ?? 0);
    if (opened === 0) opened = length;
    else if (length >= opened) opened = 0;
    else quoted.add(at);
  }
  return quoted;
}

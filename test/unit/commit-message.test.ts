import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { squashAuthor } from '../../src/domain/authorship.ts';
import { describeMerge, describeSquash, describeUpdate } from '../../src/domain/changes.ts';
import { commitAdvice } from '../../src/domain/commit-advice.ts';
import { headsNamedIn, renderMessage, skipMarkerIn } from '../../src/domain/commit-message.ts';
import { DEFAULT_COMMIT } from '../../src/domain/settings.ts';

const head = 'a'.repeat(40);
const values = { pr: 12, title: 'Add a cart', body: '', author: 'writer', branch: 'main', head };
const render = (template: string, changes = {}) =>
  renderMessage(template, { ...values, ...changes }, [`Head: ${head}`]);
const textOf = (template: string, changes = {}) =>
  render(template, changes).replace(`\n\nHead: ${head}\n`, '');
const trailersIn = (input: string) =>
  execFileSync('git', ['interpret-trailers', '--parse'], { input, encoding: 'utf8' });

test('the default messages', () => {
  const subject = { ...values, author: null, work: [] };
  expect(describeMerge(subject, DEFAULT_COMMIT).message).toBe(
    `Merge #12 into main\n\nAdd a cart\n\nHead: ${head}\n`,
  );
  expect(describeMerge({ ...subject, pr: 'cart' }, DEFAULT_COMMIT).message).toBe(
    `Merge cart into main\n\nHead: ${head}\n`,
  );
  expect(describeSquash(subject, DEFAULT_COMMIT, []).message).toBe(`Add a cart (#12)\n\nHead: ${head}\n`);
  expect(describeUpdate(subject, DEFAULT_COMMIT).message).toBe('Merge main into #12\n');
});

test.for([
  ['{pr} #{pr} !{pr} {author} {branch}', {}, '#12 #12 !12 writer main'],
  ['{title}\n\n{body}\n\nThe end', {}, 'Add a cart\n\nThe end'],
  ['{title}', { title: '{body} $& `id`', body: 'no' }, '{body} $& `id`'],
  ['{title}', { title: 'pre-commit: update\nthe hooks' }, 'pre-commit: update the hooks'],
  ['{title}', { title: '' }, '#12'],
  ['{title}', { title: 'Fix #5, closes: org/app#6 [CI skip]' }, 'Fix (#5), closes: (org/app#6) (CI skip)'],
  ['{title} {pr}', { title: 'A quick fix' }, 'A quick fix (#12)'],
  ['[{title}]', { title: 'skip ci' }, '(skip ci)'],
  ['Closes {pr} [skip ci]', {}, 'Closes #12 [skip ci]'],
  ['{title}', { pr: 'cart', title: 'Fix #5 ***NO_CI***' }, 'Fix #5 (NO_CI)'],
  [
    'x\n\n{body}',
    { body: 'BREAKING CHANGE: yes\rReviewed-by: x\n---' },
    'x\n\nBREAKING CHANGE: yes\n> Reviewed-by: x\n> ---',
  ],
] as const)('%j with %j is %j', ([template, changes, text]) => {
  expect(textOf(template, changes)).toBe(text);
});

test("a template's own trailers stay trailers, and a value cannot add to them", () => {
  const message = render('{title}\n\nReviewed-in: {pr}\nNote: {body}', { body: 'x\nAcked-by: y' });
  expect(trailersIn(message)).toBe(`Reviewed-in: #12\nNote: x Acked-by: y\nHead: ${head}\n`);
});

test("no text of a PR adds a trailer, closes an issue or skips CI, or hides the lane's own trailer from git", () => {
  const pieces = [
    '\n',
    '\n\n',
    '\r',
    ' ',
    '\0',
    '\u2028',
    '[',
    ']',
    'skip',
    ' ci',
    '[skip ci]',
    '---',
    'fixes',
    ' #5',
    '#5',
  ];
  const lines = [
    'Signed-off-by: x',
    'skip-checks: true',
    `Head: ${'b'.repeat(40)}`,
    'Fixes: #5',
    '***NO_CI***',
  ];
  const text = fc
    .array(fc.constantFrom(...pieces, ...lines), { maxLength: 8 })
    .map((parts) => parts.join(''));
  const template = fc.constantFrom('{title}\n\n{body}', '{body}', '{title}{body}', 'x\n\n{title}\n{author}');
  const cases = fc.sample(fc.tuple(template, text, text), { seed: 1, numRuns: 5000 });
  const messages = cases.map(([template, title, body]) => render(template, { title, body, author: title }));

  const acts = (message: string) =>
    skipMarkerIn(message) !== null ||
    /^Signed-off-by:|^---|\bfixes:? +#5/im.test(message) ||
    headsNamedIn(message).join() !== head;
  expect(messages.filter(acts).slice(0, 3)).toEqual([]);
  expect(new Set(messages.slice(0, 30).map(trailersIn))).toEqual(new Set([`Head: ${head}\n`]));
});

test("a squash's author is whoever opened the PR, as their commits name them", () => {
  const [first, second] = ['first', 'second'].map((name) => ({ name, email: `${name}@example.invalid` }));
  const work = [first, second].map((author) => ({ author, message: '' }));
  const opener = { login: 'opener', name: 'Opener', email: 'opener@noreply.invalid' };
  expect(squashAuthor({ ...opener, login: 'Second' }, work)).toEqual(second);
  expect(squashAuthor(opener, work)).toEqual({ name: 'Opener', email: opener.email });
  expect(squashAuthor({ ...opener, email: null }, work)).toEqual(first);
});

test('a refusal that names no cause gets every key', () => {
  expect(commitAdvice('denied')).toMatch(
    /commit\.message.*commit\.email.*commit\.sign_off.*commit\.signing_key_file/,
  );
});

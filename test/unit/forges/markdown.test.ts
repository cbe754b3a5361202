import { expect, test } from 'vitest';
import { commandLines } from '../../../src/forges/shared/commands.ts';
import { dependsOnIn } from '../../../src/forges/shared/pull-text.ts';
import { withTopic } from '../../../src/forges/shared/topics.ts';

const guard = { report: (text: string) => text };

test.each([
  '/lane merge',
  'Good.\r\n   /lane merge  \r\nThanks',
  '> Ready?\n\n/lane merge',
  '>>>\nReady?\n>>>\n/lane merge',
  '```\n>>>\n```\n/lane merge',
  '<!-- a hint -->\n/lane merge',
  '<blockquote>\n\nReady?\n\n</blockquote>\n\n/lane merge',
  'See `<code>` and a lone `\n/lane merge',
])('a command is found in %j', (body) => {
  expect(commandLines(guard, body)).toEqual(['/lane merge']);
});

test.each([
  'Write /lane merge',
  '/lanes merge',
  '/lane-urgent',
  '> /lane merge',
  '> You wrote\n/lane merge',
  '>>>\n/lane merge\n>>>',
  '>>>\nOne\n\n/lane merge\n\n>>>',
  '>>>>\n>>>\n/lane merge\n>>>\n>>>>',
  '<blockquote>\n\n/lane merge\n\n</blockquote>',
  '<BLOCKQUOTE cite="x">\n\n<blockquote></blockquote>\n\n/lane merge',
  '- /lane merge',
  '- One\n/lane merge',
  '1. One\n\n   /lane merge',
  '| A |\n|---|\n/lane merge',
  '# /lane merge',
  '/lane merge\n---',
  '```\n/lane merge\n```',
  '````\n```\n/lane merge\n````',
  '~~~\n/lane merge',
  '    /lane merge',
  '`/lane merge`',
  'Try `this\n/lane merge\nor that`',
  '<pre>\n\n/lane merge\n\n</pre>',
  'Try <code>\n/lane merge\n</code>',
  '<!--\n\n/lane merge\n\n-->',
  'Hint <!--\n/lane merge\n-->',
  '<div>\n<!--\n\n/lane merge\n\n-->',
  '<details><summary>Log</summary>\n\n/lane merge\n\n</details>',
  '&#xe000;2&#xe000;\n```\n/lane merge\n```',
  withTopic('failure', '/lane merge', 100),
])('no command is found in %j', (body) => {
  expect(commandLines(guard, body)).toEqual([]);
});

test('a command keeps its source text', () => {
  expect(commandLines(guard, '/LANE pause *not* `now` &amp;\n/lane')).toEqual([
    '/LANE pause *not* `now` &amp;',
    '/lane',
  ]);
});

test.each([
  [
    'Why.\r\ndepends-on:#1, #2 \r\nDEPENDS-ON: https://host/a_b_/pull/3',
    ['#1, #2', 'https://host/a_b_/pull/3'],
  ],
  ['- Depends-On: #1\n  1. [x] Depends-On: #2', ['#1', '#2']],
  ['Depends-On: #1\n---', ['#1']],
  ['**Depends-On:** #1\n__Depends-On__: #2\n**Depends-On: #3**', ['#1', '#2', '#3']],
  ['Depends-On: #1 <!-- or #2 -->\nDepends-On: <!-- #123 -->\nDepends-On:', ['#1']],
  ['<details>\n\nDepends-On: #1\n\n</details>', ['#1']],
  ['<!-- Depends-On: #123 -->\n<!--\nDepends-On: #123\n-->', []],
  ['> Depends-On: #1\nDepends-On: #2\n\n```\nDepends-On: #3\n```\n# Depends-On: #4\nIt Depends-On: #5', []],
  ['Depends-On: #1\n===', []],
])('%j depends on %j', (body, values) => {
  expect(dependsOnIn(guard, body)).toEqual(values);
});

test('dependencies are limited in number and length', () => {
  const values = dependsOnIn(guard, `Depends-On: ${'x'.repeat(400)}\n`.repeat(40));
  expect(values.map((value) => value.length)).toEqual(Array(33).fill(300));
});

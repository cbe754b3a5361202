import { expect, test } from 'vitest';
import { judgeCommand, parseCommand } from '../../src/domain/commands.ts';
import { inDependencyOrder, referencesIn } from '../../src/domain/dependencies.ts';
import { prose } from '../../src/domain/markdown.ts';
import { readReference } from '../../src/domain/pr-names.ts';
import { NO_LABEL_RANK, rankOf, reranked } from '../../src/domain/ranks.ts';
import { roughDuration, roughPosition } from '../../src/domain/status-comment.ts';

test.for([
  ['/lane merge', { kind: 'merge', sha: null, options: {} }],
  [
    '/LANE  Merge\u00a0ABCDEF1 priority=-2 Urgent',
    { sha: 'abcdef1', options: { priority: -2, urgent: true } },
  ],
  ['/lane pause  Friday freeze', { kind: 'pause', reason: 'Friday freeze' }],
  ['/lane', { kind: 'help' }],
  ['/lane merge abc', { kind: 'refused' }],
  ['/lane merge after lunch', { kind: 'refused' }],
  ['/lane merge priority=high', { kind: 'refused' }],
  ['/lane cancel #12', { kind: 'refused' }],
  ['/lane marge', { kind: 'refused', reason: expect.stringContaining('/lane help') }],
] as const)('the command %j', ([line, command]) => expect(parseCommand(line)).toMatchObject(command));

const HEAD = '0123456789abcdef'.repeat(3).slice(0, 40);

test.for([
  ['', true, false, 'queue'],
  ['', null, true, 'queue'],
  ['', null, false, 'refused'],
  ['', false, true, 'refused'],
  [HEAD.slice(0, 7), null, false, 'queue'],
  [HEAD.slice(0, 7), false, false, 'refused'],
  [HEAD, false, false, 'queue'],
  ['f'.repeat(40), true, true, 'refused'],
] as const)(
  '`/lane merge %s`, where the forge says %s and the lane saw %s: %s',
  ([sha, headCameFirst, sawHeadFirst, kind]) => {
    const who = { by: 'reviewer', mayMerge: true, isAdmin: false, isAuthor: false, headCameFirst };
    const circumstances = { who, head: HEAD, sawHeadFirst, latest: null, trustedBots: [] };
    expect(judgeCommand(parseCommand(`/lane merge ${sha}`), circumstances).kind).toBe(kind);
  },
);

test.for([
  ['#12', [[null, 12]]],
  ['12', [[null, 12]]],
  [
    '!3, #4 and #3 (the API change).',
    [
      [null, 3],
      [null, 4],
      [null, 3],
    ],
  ],
  ['acme/lib#7', [['acme/lib', 7]]],
  ['[#1](https://host/acme/lib/pull/7/files)', [['https://host/acme/lib', 7]]],
  ['<https://host/a/b/-/merge_requests/7>.', [['https://host/a/b', 7]]],
  ['https://host/acme/lib/issues/7', [null]],
  ['the API change', [null]],
  ['N/A', []],
  ['-', []],
  ['', []],
] as const)('`Depends-On: %s`', ([value, expected]) => {
  const found = referencesIn([value]).map(readReference);
  expect(found.map((reference) => reference && [reference.repo, reference.pr])).toEqual(expected);
});

test('rows move back only as far as their dependencies need', () => {
  const rows = [{ pr: 1, after: [2] }, { pr: 2, after: [4] }, { pr: 3, after: [9] }, { pr: 4 }, { pr: 5 }];
  expect(inDependencyOrder(rows).map(({ pr }) => pr)).toEqual([3, 4, 2, 1, 5]);
});

test('a reason that quotes a check or a branch stays text, and names PRs as the forge does', () => {
  const text = prose(
    '#12 waits: <img src=x> [a](https://evil.example) @all *x* a/b#3\n/close `code` `',
    (pr) => `!${pr}`,
  );
  expect(text).toBe(
    '!12 waits: \\<img src=x\\> \\[a\\](`https://evil.example`) @\u2060all \\*x\\* `a/b#3` /close `code` \\`',
  );
});

test('removing a label gives a row back the rank that was asked for', () => {
  const config = { urgentLabel: 'hotfix', priorityLabels: { p1: 10, p3: -5 } };
  const byLabels = { ...rankOf(['HotFix', 'p3', 'p1'], config), uncounted: [] };
  const labelled = reranked({ urgent: false, priority: 0 }, { byLabels });
  const asked = reranked(labelled, { requested: { priority: 2 } });

  expect([labelled, asked, reranked(asked, { byLabels: NO_LABEL_RANK })]).toMatchObject([
    { urgent: true, priority: 10 },
    { urgent: true, priority: 2 },
    { urgent: false, priority: 2 },
  ]);
});

test('positions and estimates are rounded, so that small changes rewrite nothing', () => {
  expect([10, 14, 26, 240].map(roughPosition)).toEqual(['10', 'about 10', 'about 30', 'about 200']);
  expect([0, 19, 22, 100, 170].map((minutes) => roughDuration(minutes * 60_000))).toEqual([
    'a minute or so',
    'about 20 minutes',
    'about 20 minutes',
    'about 90 minutes',
    'about 3 hours',
  ]);
});

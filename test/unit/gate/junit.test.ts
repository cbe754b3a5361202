import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { JUNIT_LIMITS, readJunit } from '../../../src/gate/output/junit.ts';
import { scratchDir } from '../../support/basics.ts';
import { capture, captures, capturesDir, knowing } from '../../support/gate-output.ts';

const failing = (name: string) => `<testsuite><testcase name="${name}"><failure/></testcase></testsuite>`;

function checkout(files: Record<string, string | Buffer>) {
  const dir = scratchDir();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

const read = (xml: string | Buffer) =>
  readJunit(checkout({ 'r.xml': xml }), ['*.xml'], knowing('planted-value'));

test.each(captures.filter(({ file }) => file.endsWith('.xml')))('reads $file', async ({ file, ids }) => {
  const { tests, total, problems } = await readJunit(capturesDir, [file]);
  expect([tests.sort(), total, problems]).toEqual([ids, ids.length, []]);
});

const text = `<?xml version="1.0"?>\r\n${failing('café')}`;
test.each([
  ['a byte-order mark', Buffer.from(`\ufeff${text}`)],
  ['UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ['Latin-1', Buffer.from(text.replace('?>', ' encoding="ISO-8859-1"?>'), 'latin1')],
  ['UTF-8 that is declared as UTF-16', Buffer.from(text.replace('?>', ' encoding="utf-16"?>'))],
  ['a blank first line', Buffer.from(`\n${text}`)],
])('reads a report with %s', async (_, bytes) => {
  expect(await read(bytes)).toEqual({ tests: ['café'], total: 1, excerpt: '', problems: [] });
});

test.each([
  ['windows-1252', '\x80', '€'],
  ['ISO-8859-2', '\xb3', 'ł'],
  ['Shift_JIS', '\x93\xfa', '日'],
])('reads a report in the %s that it declares', async (encoding, bytes, name) => {
  const report = Buffer.from(`<?xml version="1.0" encoding="${encoding}"?>${failing(bytes)}`, 'latin1');
  expect(await read(report)).toEqual({ tests: [name], total: 1, excerpt: '', problems: [] });
});

test.each([
  [Buffer.from(text, 'utf16le'), 'r.xml is not UTF-8, or UTF-16 with a byte-order mark'],
  [text.replace('?>', ' encoding="EBCDIC"?>'), 'r.xml cannot be parsed (Unknown encoding)'],
])('says when the encoding is why a report was not read (%#)', async (report, problem) => {
  expect(await read(report)).toEqual({ tests: [], total: 0, excerpt: '', problems: [problem] });
});

test('a test that passed on a rerun is not named, and one that never did is named once', async () => {
  const { tests } = await read(`<testsuite>
    <testcase classname="a.B" name="flaky"><flakyFailure/></testcase>
    <testcase classname="a.B" name="broken"><failure/><rerunFailure/></testcase>
    <testcase classname="a.B" name="retried"><failure/></testcase><testcase classname="a.B" name="retried"/>
    <testcase classname="a.B" name="twice"><error/></testcase><testcase classname="a.B" name="twice"><error/></testcase>
    <testcase classname="a.js" name="namesake"><failure/></testcase><testcase classname="a.js" name="namesake"/>
  </testsuite>`);
  expect(tests).toEqual(['a.B.broken', 'a.B.twice', 'a.js > namesake']);
});

test('an id is one redacted line of plain text', async () => {
  const { tests } = await read(failing('&#27;[31m&lt;a&#10;b&#x3e; &amp;lt; planted-value'));
  expect(tests).toEqual(['<a b> &lt; [redacted]']);
});

test('entities are never expanded', async () => {
  const secret = join(checkout({ secret: 'outside' }), 'secret');
  const inner = await read(`<!DOCTYPE t [<!ENTITY a "expanded">]>${failing('&a;')}`);
  const outer = await read(`<!DOCTYPE t [<!ENTITY a SYSTEM "file://${secret}">]>${failing('&a;')}`);
  expect(inner.tests).toEqual(['&a;']);
  expect(outer).toMatchObject({ tests: [], problems: [expect.stringContaining('r.xml cannot be parsed')] });
});

test('a bad report is named, and the others are still read', async () => {
  const dir = checkout({
    'cut.xml': capture('vitest/default.xml').subarray(0, 2000),
    'deep.xml': `${'<testsuite>'.repeat(20_000)}${'</testsuite>'.repeat(20_000)}`,
    'empty.xml': '',
    'good.xml': failing('a'),
    'huge.xml': '',
    'other.xml': '<coverage/>',
  });
  truncateSync(join(dir, 'huge.xml'), JUNIT_LIMITS.fileBytes + 1);
  const { tests, problems } = await readJunit(dir, ['*.xml', 'good.xml', 'none/*.xml']);
  expect(tests).toEqual(['a']);
  expect(problems.map((problem) => problem.replace(/ \(.*/, ''))).toEqual([
    'no regular file matches none/*.xml',
    'cut.xml is not well-formed XML',
    'deep.xml cannot be parsed',
    'empty.xml is not well-formed XML',
    'huge.xml was not read: it is over 16 MiB',
    'other.xml is not a JUnit report: it has no <testsuites> or <testsuite>',
  ]);
});

test('nothing is read through a link, from a pipe, or from outside the checkout', async () => {
  const outside = checkout({ 'r.xml': failing('outside'), 'checkout/keep': '' });
  const dir = join(outside, 'checkout');
  symlinkSync(join(outside, 'r.xml'), join(dir, 'link.xml'));
  symlinkSync(outside, join(dir, 'reports'));
  execFileSync('mkfifo', [join(dir, 'pipe.xml')]);
  const patterns = [
    '**/*.xml',
    'link.xml',
    'pipe.xml',
    'reports/r.xml',
    'reports/*.xml',
    '../r.xml',
    '{..,a}/r.xml',
  ];
  for (const pattern of [...patterns, join(outside, 'r.xml')]) {
    expect(await readJunit(dir, [pattern]), pattern).toMatchObject({
      tests: [],
      problems: [expect.any(String)],
    });
  }
});

test('the message and trace of the first failure are an excerpt, redacted', async () => {
  const failure = '<failure message="1 &lt; 2, planted-value"><![CDATA[at cart.c:4]]></failure>';
  const report = `<testsuite><testcase name="a">${failure}</testcase><testcase name="b"><error>x</error></testcase></testsuite>`;
  expect((await read(report)).excerpt).toBe('a\n1 < 2, [redacted]\nat cart.c:4');
});
